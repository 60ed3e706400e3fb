#include "core/os/linux/registers.h"

#include "core/base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/user.h>
#include <ucontext.h>

static const greg_t *registers_of(const void *signal_context) {
    return ((const ucontext_t *)signal_context)->uc_mcontext.gregs;
}

const uintptr_t *registers_stack_pointer(const void *signal_context) {
    return (const uintptr_t *)((uintptr_t)registers_of(signal_context)[REG_RSP] &
                               -sizeof(uintptr_t));
}

void registers_copy(const void *signal_context, uintptr_t *registers) {
    static const int GENERAL[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14,
                                  REG_R15, REG_RAX, REG_RCX, REG_RDX, REG_RSI,
                                  REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11};
    for (size_t i = 0; i < COUNT_OF(GENERAL); i++)
        registers[i] = (uintptr_t)registers_of(signal_context)[GENERAL[i]];
}

/* The syscall instruction leaves its return address in rcx. To restart it, the kernel steps back.
 */
SyscallState registers_syscall_state(const void *signal_context) {
    enum { SYSCALL_SIZE = 2 };
    const greg_t *registers = registers_of(signal_context);
    if (registers[REG_RCX] == registers[REG_RIP])
        return registers[REG_RAX] == -EINTR ? SYSCALL_BROKEN : SYSCALL_RETURNING;
    return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_SIZE ? SYSCALL_RESTARTING
                                                                   : SYSCALL_NONE;
}

long registers_syscall_number(const void *signal_context) {
    return (long)registers_of(signal_context)[REG_RAX];
}

uintptr_t registers_instruction(const void *signal_context) {
    return (uintptr_t)registers_of(signal_context)[REG_RIP];
}

uintptr_t registers_frame_pointer(const void *signal_context) {
    return (uintptr_t)registers_of(signal_context)[REG_RBP];
}

uintptr_t registers_return_address(const void *signal_context) {
    return *registers_stack_pointer(signal_context);
}

uintptr_t registers_link(const void *signal_context) {
    (void)signal_context;
    return 0;
}

__asm__(".pushsection .text\n"
        ".globl lprof_call_on_stack\n"
        ".hidden lprof_call_on_stack\n"
        ".type lprof_call_on_stack, @function\n"
        "lprof_call_on_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "mov %rdi, %rax\n"
        "mov %rsi, %rdi\n"
        "call *%rax\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size lprof_call_on_stack, . - lprof_call_on_stack\n"
        ".popsection");

uintptr_t registers_saved_stack_pointer(const void *saved) {
    return ((const struct user_regs_struct *)saved)->rsp;
}

void registers_copy_saved(const void *saved, uintptr_t *registers) {
    const struct user_regs_struct *all = saved;
    uintptr_t kept[CALLEE_SAVED_REGISTERS] = {all->rbx, all->rbp, all->r12,
                                              all->r13, all->r14, all->r15};
    memcpy(registers, kept, sizeof kept);
}

uintptr_t registers_syscall_argument(const void *signal_context, size_t index) {
    return (uintptr_t)registers_of(signal_context)[index ? REG_RSI : REG_RDI];
}
