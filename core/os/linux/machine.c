#include "core/os/machine.h"

#include "core/base/memory.h"

#if !defined(__linux__) || !defined(__x86_64__)
#error "lprof runs on Linux on x86-64"
#endif

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE_SIZE = 4096, LONGEST_FIBER_SEARCH = 8 << 20, SHORTEST_FIBER_SEARCH = 256 << 10 };

/* The return address that makecontext leaves at the top of a fiber's stack. */
static uintptr_t fiber_start;

/* A requeue of no waiters only compares. Unlike process_vm_readv, no sandbox refuses it. */
Probe machine_probe(const void *address, uint32_t expected) {
    static uint32_t nowhere;
    if (syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &nowhere, expected) == 0)
        return PROBE_EQUAL;
    return errno == EAGAIN ? PROBE_DIFFERENT : PROBE_UNREADABLE;
}

static void learn_fiber_start(void) {
    static uintptr_t stack[32];
    static ucontext_t fiber;
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, learn_fiber_start, 0);
    fiber_start = *(const uintptr_t *)fiber.uc_mcontext.gregs[REG_RSP];
}

StackBounds machine_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static THREAD_LOCAL StackBounds known;
    if (known.high)
        return known;
    pthread_once(&once, learn_fiber_start);
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        known = (StackBounds){(uintptr_t)low, (uintptr_t)low + size};
    }
    return known;
}

/* The host made this stack itself. Other fibers than ucontext's leave no mark at their top, so a
 * search that finds none is made shorter the next time. */
__attribute__((no_sanitize("address", "thread"))) static void find_fiber_end(Interrupt *interrupt) {
    static THREAD_LOCAL unsigned futile_searches;
    size_t reach = (size_t)LONGEST_FIBER_SEARCH >> futile_searches;
    const uintptr_t *slot = interrupt->stack;
    interrupt->extent = EXTENT_TOO_SHORT;
    for (const uintptr_t *limit = slot + reach / sizeof *slot; slot < limit; slot++) {
        bool new_page = (uintptr_t)slot % PAGE_SIZE == 0 || slot == interrupt->stack;
        bool readable = !new_page || machine_probe(slot, 0) != PROBE_UNREADABLE;
        if (!readable || *slot == fiber_start) {
            interrupt->extent = readable ? EXTENT_EXACT : EXTENT_TOO_LONG;
            break;
        }
    }
    interrupt->stack_end = slot;
    futile_searches += interrupt->extent == EXTENT_TOO_SHORT && reach > SHORTEST_FIBER_SEARCH;
}

static const greg_t *registers_of(const void *signal_context) {
    return ((const ucontext_t *)signal_context)->uc_mcontext.gregs;
}

Interrupt machine_interrupt(const void *signal_context, StackBounds bounds) {
    static const int CALLEE_SAVED[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
    Interrupt interrupt = {
        .thread_stack = bounds, .asynchronous = signal_context != NULL, .probe = machine_probe};
    uintptr_t pointer = (uintptr_t)__builtin_frame_address(0);
    if (signal_context) {
        const greg_t *registers = registers_of(signal_context);
        pointer = (uintptr_t)registers[REG_RSP] & -sizeof(uintptr_t);
        interrupt.instruction = (uintptr_t)registers[REG_RIP];
        for (size_t i = 0; i < COUNT_OF(CALLEE_SAVED); i++)
            interrupt.registers[i] = (uintptr_t)registers[CALLEE_SAVED[i]];
    }
    interrupt.stack = (const uintptr_t *)pointer;
    interrupt.stack_end = (const uintptr_t *)bounds.high;
    if (!within_bounds(bounds, pointer))
        find_fiber_end(&interrupt);
    return interrupt;
}

/* The syscall instruction leaves its return address in rcx. To restart it, the kernel steps back.
 */
SyscallState machine_syscall_state(const void *signal_context) {
    enum { SYSCALL_SIZE = 2 };
    const greg_t *registers = registers_of(signal_context);
    if (registers[REG_RCX] == registers[REG_RIP])
        return registers[REG_RAX] == -EINTR ? SYSCALL_BROKEN : SYSCALL_RETURNING;
    return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_SIZE ? SYSCALL_RESTARTING
                                                                   : SYSCALL_NONE;
}

long machine_syscall_number(const void *signal_context) {
    return (long)registers_of(signal_context)[REG_RAX];
}

uintptr_t machine_instruction(const void *signal_context) {
    return (uintptr_t)registers_of(signal_context)[REG_RIP];
}

__asm__(".pushsection .text\n"
        ".globl machine_call_on_stack\n"
        ".hidden machine_call_on_stack\n"
        ".type machine_call_on_stack, @function\n"
        "machine_call_on_stack:\n"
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
        ".size machine_call_on_stack, . - machine_call_on_stack\n"
        ".popsection");
