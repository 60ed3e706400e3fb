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

enum { PAGE_SIZE = 4096, LARGEST_FIBER_STACK = 256 * 1024 };

/* A requeue of no waiters only compares. Unlike process_vm_readv, no sandbox refuses it. */
static Probe probe(const void *address, uint32_t expected) {
    static uint32_t nowhere;
    if (syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &nowhere, expected) == 0)
        return PROBE_EQUAL;
    return errno == EAGAIN ? PROBE_DIFFERENT : PROBE_UNREADABLE;
}

StackBounds machine_stack(void) {
    static THREAD_LOCAL StackBounds known;
    pthread_attr_t attributes;
    if (!known.high && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        known = (StackBounds){(uintptr_t)low, (uintptr_t)low + size};
    }
    return known;
}

static uintptr_t end_of_stack(uintptr_t pointer, StackBounds bounds) {
    if (pointer >= bounds.low && pointer < bounds.high)
        return bounds.high;
    /* The host made this stack itself, so its extent is whatever can be read. */
    uintptr_t end = pointer;
    while (end - pointer < LARGEST_FIBER_STACK && probe((void *)end, 0) != PROBE_UNREADABLE)
        end = (end + PAGE_SIZE) & -(uintptr_t)PAGE_SIZE;
    return end;
}

Interrupt machine_interrupt(const void *signal_context, StackBounds bounds) {
    static const int CALLEE_SAVED[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
    Interrupt interrupt = {.asynchronous = signal_context != NULL, .probe = probe};
    uintptr_t pointer = (uintptr_t)__builtin_frame_address(0);
    if (signal_context) {
        const greg_t *registers = ((const ucontext_t *)signal_context)->uc_mcontext.gregs;
        pointer = (uintptr_t)registers[REG_RSP] & -sizeof(uintptr_t);
        interrupt.instruction = (uintptr_t)registers[REG_RIP];
        for (size_t i = 0; i < sizeof CALLEE_SAVED / sizeof *CALLEE_SAVED; i++)
            interrupt.registers[i] = (uintptr_t)registers[CALLEE_SAVED[i]];
    }
    interrupt.stack = (const uintptr_t *)pointer;
    interrupt.stack_end = (const uintptr_t *)end_of_stack(pointer, bounds);
    return interrupt;
}

bool machine_broke_a_wait(const void *signal_context) {
    const greg_t *registers = ((const ucontext_t *)signal_context)->uc_mcontext.gregs;
    /* The syscall instruction leaves its return address in rcx. */
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

bool machine_thread_exists(pid_t thread) {
    return syscall(SYS_tgkill, getpid(), thread, 0) == 0 || errno != ESRCH;
}
