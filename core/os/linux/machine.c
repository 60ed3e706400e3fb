#include "core/os/machine.h"

#include "core/os/linux/registers.h"
#include "core/os/unix/fiber.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* The return address that makecontext leaves at the top of a fiber's stack. */
static uintptr_t fiber_start;

/* A futex requeue of zero waiters only compares the word. Sandboxes allow it, unlike
 * process_vm_readv. */
Probe machine_probe(const void *address, uint32_t expected) {
    static uint32_t nowhere;
    if (syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &nowhere, expected) == 0)
        return PROBE_EQUAL;
    return errno == EAGAIN ? PROBE_DIFFERENT : PROBE_UNREADABLE;
}

/* musl has no makecontext. */
static void learn_fiber_start(void) {
#ifdef __GLIBC__
    static uintptr_t stack[32];
    static ucontext_t fiber;
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, learn_fiber_start, 0);
    fiber_start = registers_return_address(&fiber);
#endif
}

/* The kernel puts the bytes of AT_RANDOM above all frames, and maps nothing else near below. */
static StackBounds first_threads_stack(void) {
    enum { MOST_GROWTH = 128 << 20 };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t high = getauxval(AT_RANDOM) & -sizeof high;
    return (StackBounds){high - (limit.rlim_cur < MOST_GROWTH ? limit.rlim_cur : MOST_GROWTH),
                         high};
}

static StackBounds ask_for_stack(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (StackBounds){(uintptr_t)low, (uintptr_t)low + size};
}

/* For the first thread, glibc needs /proc, and musl gives only what has been used so far. */
StackBounds machine_stack(void) {
    static Once once = ONCE_INIT;
    static THREAD_LOCAL StackBounds known;
    if (known.high)
        return known;
    run_once(&once, learn_fiber_start);
    StackBounds first = first_threads_stack();
    known = ask_for_stack();
    if (within_bounds(first, (uintptr_t)__builtin_frame_address(0)) &&
        !within_bounds(known, first.low + (first.high - first.low) / 2))
        known = first;
    return known;
}

Interrupt machine_interrupt(const void *signal_context, StackBounds bounds) {
    Interrupt interrupt = {thread_self(), .thread_stack = bounds,
                           .asynchronous = signal_context != NULL, .probe = machine_probe};
    interrupt.stack = __builtin_frame_address(0);
    if (signal_context) {
        interrupt.stack = registers_stack_pointer(signal_context);
        interrupt.instruction = registers_instruction(signal_context);
        registers_copy(signal_context, interrupt.registers);
    }
    interrupt.stack_end = (const uintptr_t *)bounds.high;
    if (!within_bounds(bounds, (uintptr_t)interrupt.stack))
        fiber_find_end(&interrupt, fiber_start);
    return interrupt;
}
