#include "core/os/unix/fiber.h"

#include "core/base/memory.h"

enum { LONGEST_FIBER_SEARCH = 8 << 20, SHORTEST_FIBER_SEARCH = 256 << 10 };

/* Searches upward for the end of a fiber's stack. Only ucontext fibers have a marker there, so each
 * search that finds none halves the reach of the next. */
__attribute__((no_sanitize("address", "thread"))) void fiber_find_end(Interrupt *interrupt,
                                                                      uintptr_t marker) {
    static THREAD_LOCAL unsigned futile_searches;
    size_t reach = (size_t)LONGEST_FIBER_SEARCH >> futile_searches;
    const uintptr_t *slot = interrupt->stack;
    interrupt->extent = EXTENT_TOO_SHORT;
    for (const uintptr_t *limit = slot + reach / sizeof *slot; slot < limit; slot++) {
        bool new_page = (uintptr_t)slot % SMALLEST_PAGE == 0 || slot == interrupt->stack;
        bool may_be_stack = !new_page || machine_probe(slot, MEMORY_PAGES_MARK) == PROBE_DIFFERENT;
        if (!may_be_stack || (marker && code_address(*slot) == marker)) {
            interrupt->extent = may_be_stack ? EXTENT_EXACT : EXTENT_TOO_LONG;
            break;
        }
    }
    interrupt->stack_end = slot;
    futile_searches += interrupt->extent == EXTENT_TOO_SHORT && reach > SHORTEST_FIBER_SEARCH;
}
