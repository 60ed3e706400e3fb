/* Which states the calling OS thread is running. Safe in a signal handler. A state's memory is read
 * only once it is known to be there, and not to be another thread's at the moment. */
#pragma once

#include "core/runtime/state/runtime.h"

enum { MOST_NESTED_STATES = 8 };

typedef struct {
    Runtime *runtimes[MOST_NESTED_STATES]; /* the caller must leave their guards */
    size_t count;
    bool in_lua;    /* in any state's, even one that has no runtime */
    bool some_busy; /* some state's guard was held; the tick is resent on its release */
} RunningStates;

/* Enters the guard of each state that is running here, or has called one that is. `likely` is the
 * main thread of one that may have left no trace on this stack, or 0. */
RunningStates running_states(const Interrupt *interrupt, uintptr_t likely);

/* Enters the guard of the state with that main thread. NULL if there is none, or if it is busy,
 * which is then noted in `busy`. */
Runtime *running_enter(uintptr_t main, bool *busy);

/* The state's chain of threads; empty unless it is running here. Does not use the guard. */
void running_chain(const Runtime *runtime, const Interrupt *interrupt, Chain *chain);
