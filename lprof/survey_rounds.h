/* Shares a thread's budget for surveys among its states, in turn. The budget is a fixed part of the
 * time that has passed, so neither the number of coroutines nor that of states raises the cost.
 *
 * The sampler's ticker must be locked. */
#pragma once

#include "core/base/vec.h"
#include "core/os/tick.h"
#include "core/runtime/state/runtime.h"

/* A zeroed one is empty. */
typedef struct {
    ThreadId thread;       /* the sampler's, which is the one that joins */
    VEC(uintptr_t) states; /* by their main threads; those that need none any more drop out */
    size_t next;
    int64_t until_due; /* running time until the next survey outside a wait */
    int64_t step;      /* running time between two such surveys */
    int64_t credit;    /* nanoseconds that surveys of waits may spend */
    int64_t credited_until;
    bool follows_a_wait;
} SurveyRounds;

/* Fails for lack of memory. */
bool survey_rounds_join(SurveyRounds *rounds, uintptr_t main);

/* At a tick of the wall clock, with no guard held. Safe in a signal handler. */
void survey_rounds_tick(SurveyRounds *rounds, int64_t interval, const Tick *tick);

/* At the safe point that ends a wait of that state's. */
void survey_rounds_after_wait(SurveyRounds *rounds, Runtime *runtime);
