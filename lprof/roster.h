/* The addresses of all of a state's coroutines, for a survey to draw from. A walk over the heap
 * finds the older ones, and a link in the allocator chain sees the rest come and go. The runtime's
 * guard covers it.
 *
 * Finished coroutines can far outnumber the others until they are collected. So those last seen
 * without frames are kept apart, to be drawn less often. */
#pragma once

#include "core/runtime/state/runtime.h"

typedef struct {
    /* Marks the OS thread whose requests pass straight through. Any other value sends the next
     * request down the slow path. */
    _Atomic(const char *) expected;
    Runtime *runtime;
    AllocatorLink *link;
    VEC(const lua_State *) threads; /* the likely ones first */
    size_t likely_count;
    Map places; /* by address: its index */
    bool incomplete;
    /* Another OS thread has run the state without saying so, and may be changing any stack. */
    bool is_shared;
} Roster;

/* For a zeroed one, at a safe point. A failure leaves it `incomplete`. */
void roster_open(Roster *roster, Runtime *runtime);

/* Without the guard. */
void roster_close(Roster *roster);

/* The rest is safe in a signal handler. */

/* Has the runtime's `on_wake` called at the state's next request for memory, without the guard. */
static inline void roster_wake_on_request(Roster *roster) {
    atomic_store_explicit(&roster->expected, NULL, memory_order_relaxed);
}

/* Whether that has happened. */
static inline bool roster_has_woken(const Roster *roster) {
    return atomic_load_explicit(&roster->expected, memory_order_relaxed);
}

/* Adds it as likely, unless it is there. Returns whether it was missing. */
bool roster_add(Roster *roster, const lua_State *thread);
void roster_set_likely(Roster *roster, const lua_State *thread, bool likely);
