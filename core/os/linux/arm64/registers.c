#include "core/os/linux/registers.h"

#include <errno.h>
#include <string.h>
#include <sys/user.h>
#include <ucontext.h>

enum { SYSCALL_NUMBER = 8, FIRST_CALLEE_SAVED = 19, FRAME_POINTER = 29, LINK = 30 };

static const mcontext_t *machine_of(const void *signal_context) {
    return &((const ucontext_t *)signal_context)->uc_mcontext;
}

const uintptr_t *registers_stack_pointer(const void *signal_context) {
    return (const uintptr_t *)(machine_of(signal_context)->sp & -sizeof(uintptr_t));
}

void registers_copy(const void *signal_context, uintptr_t *registers) {
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        registers[i] =
            machine_of(signal_context)->regs[(FIRST_CALLEE_SAVED + i) % GENERAL_REGISTERS];
}

__attribute__((no_sanitize("address", "thread"))) static bool is_system_call(uintptr_t address) {
    static const uint32_t SVC_0 = 0xD4000001;
    return *(const uint32_t *)address == SVC_0;
}

/* To restart a system call, the kernel steps back to it. A thread that is only about to make one
 * looks the same, but is there for one instruction. The page before may not be mapped. */
SyscallState registers_syscall_state(const void *signal_context) {
    const mcontext_t *machine = machine_of(signal_context);
    if (machine->pc % SMALLEST_PAGE && is_system_call(machine->pc - sizeof(uint32_t)))
        return (intptr_t)machine->regs[0] == -EINTR ? SYSCALL_BROKEN : SYSCALL_RETURNING;
    return is_system_call(machine->pc) ? SYSCALL_RESTARTING : SYSCALL_NONE;
}

long registers_syscall_number(const void *signal_context) {
    return (long)machine_of(signal_context)->regs[SYSCALL_NUMBER];
}

uintptr_t registers_syscall_argument(const void *signal_context, size_t index) {
    return index ? machine_of(signal_context)->regs[index] : UINTPTR_MAX;
}

uintptr_t registers_instruction(const void *signal_context) {
    return machine_of(signal_context)->pc;
}

uintptr_t registers_frame_pointer(const void *signal_context) {
    return machine_of(signal_context)->regs[FRAME_POINTER];
}

uintptr_t registers_link(const void *signal_context) {
    return machine_of(signal_context)->regs[LINK];
}

uintptr_t registers_return_address(const void *signal_context) {
    return registers_link(signal_context);
}

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl lprof_call_on_stack\n"
        ".hidden lprof_call_on_stack\n"
        ".type lprof_call_on_stack, %function\n"
        "lprof_call_on_stack:\n"
        ".cfi_startproc\n"
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "mov x2, x0\n"
        "mov x0, x1\n"
        "blr x2\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size lprof_call_on_stack, . - lprof_call_on_stack\n"
        ".popsection");

uintptr_t registers_saved_stack_pointer(const void *saved) {
    return ((const struct user_regs_struct *)saved)->sp;
}

void registers_copy_saved(const void *saved, uintptr_t *registers) {
    memcpy(registers, ((const struct user_regs_struct *)saved)->regs + FIRST_CALLEE_SAVED,
           CALLEE_SAVED_REGISTERS * sizeof *registers);
}
