/* Charges suspended coroutines for the time that they wait. Safe in a signal handler, but for
 * opening and closing, and needs the runtime's guard.
 *
 * A "survey" reads the stacks of a random few of a state's coroutines, or of all if they are few.
 * Each stands for its part of the whole, so the cost does not depend on how many there are.
 *
 * A survey in one of the OS thread's waits stands for that wait. Any other stands for the running
 * time since the last survey outside a wait. Keeping the two apart avoids a bias, since waits are
 * always surveyed, and running time only now and then. */
#pragma once

#include "core/runtime/code/stack.h"
#include "core/runtime/recording/recording.h"
#include "lprof/roster.h"

typedef struct {
    const lua_State *thread;
    CellId cell;  /* NO_ID unless it was suspended */
    float weight; /* how many coroutines it stands for */
} Finding;

typedef struct {
    Roster roster;
    VEC(Finding) findings;
    bool is_partial;       /* the findings leave some coroutines out */
    bool is_counted;       /* they have been counted as samples */
    bool in_a_wait;        /* the last tick found the thread in a blocking call */
    int64_t counted_until; /* monotonic */
    int64_t owed;          /* running time that no survey stands for yet */
    int64_t charged;
    int64_t unsurveyed; /* time for which the state could not be read */
    int64_t visit_cost; /* a running mean */
    uint64_t random;
    Chain chain;
    Stack stack;
} Survey;

/* At a safe point, without the guard. NULL for lack of memory. */
Survey *survey_open(Runtime *runtime);
void survey_close(Survey *survey);

/* What a tick has found the OS thread doing. */
typedef struct {
    bool in_a_wait;
    int64_t since;     /* monotonic: now, or when the tick was due if it came late */
    int64_t left_owed; /* the running time that a survey leaves to the next */
} ThreadPhase;

/* Takes the first survey of a recording that starts, or starts afresh. The next tick may be a long
 * way off. */
void survey_begin(Survey *survey, Recording *recording);

/* Charges all time up to `now`. Suspended time belongs to no host frame. */
void survey_pay(Survey *survey, Recording *recording, int64_t now);

/* For a tick that takes no survey, where a wait has begun or ended. */
void survey_skip(Survey *survey, Recording *recording, ThreadPhase phase);

/* Takes a new survey in about `allowance` nanoseconds. Returns what such a survey usually costs,
 * which leaves out any time for which the thread was preempted. */
int64_t survey_take(Survey *survey, Recording *recording, ThreadPhase phase, int64_t allowance);

/* Just after a wait: takes a larger survey to stand for it, if that is affordable now and nothing
 * has moved. When the wait began, its length was not known. Returns its cost. */
int64_t survey_improve(Survey *survey, Recording *recording, int64_t allowance);

/* A running coroutine that the roster lacks shows that the host has taken the link away. */
void survey_note_running(Survey *survey, const Chain *chain);

Doubts survey_doubts(const Survey *survey, int64_t duration);
