#include "core/os/machine.h"

#include "core/base/memory.h"
#include "core/os/registers.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE_SIZE = 4096, LONGEST_FIBER_SEARCH = 8 << 20, SHORTEST_FIBER_SEARCH = 256 << 10 };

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

static void learn_fiber_start(void) {
    static uintptr_t stack[32];
    static ucontext_t fiber;
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, learn_fiber_start, 0);
    fiber_start = *registers_stack_pointer(&fiber);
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

/* Searches upward for the end of a fiber's stack. Only ucontext fibers have a marker there, so each
 * search that finds none halves the reach of the next. */
__attribute__((no_sanitize("address", "thread"))) static void find_fiber_end(Interrupt *interrupt) {
    static THREAD_LOCAL unsigned futile_searches;
    size_t reach = (size_t)LONGEST_FIBER_SEARCH >> futile_searches;
    const uintptr_t *slot = interrupt->stack;
    interrupt->extent = EXTENT_TOO_SHORT;
    for (const uintptr_t *limit = slot + reach / sizeof *slot; slot < limit; slot++) {
        bool new_page = (uintptr_t)slot % PAGE_SIZE == 0 || slot == interrupt->stack;
        bool may_be_stack = !new_page || machine_probe(slot, MEMORY_PAGES_MARK) == PROBE_DIFFERENT;
        if (!may_be_stack || *slot == fiber_start) {
            interrupt->extent = may_be_stack ? EXTENT_EXACT : EXTENT_TOO_LONG;
            break;
        }
    }
    interrupt->stack_end = slot;
    futile_searches += interrupt->extent == EXTENT_TOO_SHORT && reach > SHORTEST_FIBER_SEARCH;
}

Interrupt machine_interrupt(const void *signal_context, StackBounds bounds) {
    Interrupt interrupt = {
        .thread_stack = bounds, .asynchronous = signal_context != NULL, .probe = machine_probe};
    interrupt.stack = __builtin_frame_address(0);
    if (signal_context) {
        interrupt.stack = registers_stack_pointer(signal_context);
        interrupt.instruction = registers_instruction(signal_context);
        registers_copy(signal_context, interrupt.registers);
    }
    interrupt.stack_end = (const uintptr_t *)bounds.high;
    if (!within_bounds(bounds, (uintptr_t)interrupt.stack))
        find_fiber_end(&interrupt);
    return interrupt;
}
