/* POSIX tells neither a signal's registers nor where a stack ends. But the handler runs on the
 * stack that it has interrupted, below the frames that matter. */
#include "core/os/machine.h"

#include "core/os/own_frames.h"
#include "core/os/unix/fiber.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum { LARGEST_STACK = 8 << 20 };

/* The kernel reads the start of the page as a path. Unlike a write to a pipe, that needs no
 * descriptor, which the host could close and use again. */
static bool reads_as_path(int directory, uintptr_t address) {
    const char *page = (const char *)(address / SMALLEST_PAGE * SMALLEST_PAGE);
    return page && (faccessat(directory, page, F_OK, 0) == 0 || errno == EBADF || errno == ENOENT ||
                    errno == ENOTDIR || errno == ENAMETOOLONG || errno == EILSEQ);
}

/* With no directory, a relative path is not even looked up. But a system may refuse that before it
 * reads anything, which a page that is never mapped shows. */
static bool is_readable(uintptr_t address) {
    enum { UNTRIED, NO_DIRECTORY = -1 };
    static atomic_int directory;
    if (directory == UNTRIED)
        directory = reads_as_path(NO_DIRECTORY, SMALLEST_PAGE) ? AT_FDCWD : NO_DIRECTORY;
    return reads_as_path(directory, address);
}

__attribute__((no_sanitize("address", "thread"))) Probe machine_probe(const void *address,
                                                                      uint32_t expected) {
    if ((uintptr_t)address % sizeof expected || !is_readable((uintptr_t)address))
        return PROBE_UNREADABLE;
    return *(const volatile uint32_t *)address == expected ? PROBE_EQUAL : PROBE_DIFFERENT;
}

static bool note_frame(void *bounds, OwnFrame frame) {
    StackBounds *known = bounds;
    bool is_same_stack = !known->high || frame.bottom - known->high < LARGEST_STACK;
    if (is_same_stack)
        known->high = frame.bottom;
    return is_same_stack;
}

/* The lower bound is a guess, which machine_interrupt does not rely on. */
StackBounds machine_stack(void) {
    static THREAD_LOCAL StackBounds known;
    if (!known.high) {
        own_frames_visit(note_frame, &known);
        known.low = known.high ? known.high - LARGEST_STACK : 0;
    }
    return known;
}

/* A thread's stack has an unreadable page below it. */
static bool is_all_readable(uintptr_t from, uintptr_t to) {
    for (uintptr_t at = (from | (SMALLEST_PAGE - 1)) + 1; at < to; at += SMALLEST_PAGE) {
        if (!is_readable(at))
            return false;
    }
    return true;
}

Interrupt machine_interrupt(const void *stop_context, StackBounds bounds) {
    Interrupt interrupt = {thread_self(),
                           __builtin_frame_address(0),
                           (const uintptr_t *)bounds.high,
                           .thread_stack = bounds,
                           .asynchronous = stop_context != NULL,
                           .probe = machine_probe};
    uintptr_t here = (uintptr_t)interrupt.stack;
    if (!within_bounds(bounds, here) || !is_all_readable(here, bounds.high))
        fiber_find_end(&interrupt, 0);
    return interrupt;
}
