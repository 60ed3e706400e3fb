/* Charges suspended coroutines for the time that they wait. Safe in a signal handler, but for
 * opening and closing, and needs the runtime's guard.
 *
 * A "survey" reads the stacks of a random few of a state's coroutines, or of all if they are few.
 * Each then stands for its part of the whole until the next survey. So the estimate has no bias,
 * and its cost does not depend on how many there are. */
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
    bool has_findings;  /* until then, time is kept for the first survey */
    bool is_partial;    /* the findings leave some coroutines out */
    bool is_counted;    /* they have been counted as samples */
    bool is_of_a_wait;  /* the thread was in a blocking call */
    int64_t paid_until; /* monotonic */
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

/* Takes the first survey of a recording that starts, or starts afresh. No tick may come soon. */
void survey_begin(Survey *survey, Recording *recording);

/* Charges the time up to `now` to the latest findings. It belongs to no host frame. */
void survey_pay(Survey *survey, Recording *recording, int64_t now);

/* Pays, and takes a new survey in about `allowance` nanoseconds. Returns what such a survey usually
 * costs, which leaves out any time for which the thread was preempted. */
int64_t survey_take(Survey *survey, Recording *recording, int64_t allowance);

/* Just after a wait: takes a larger survey to stand for it, if that is affordable now and nothing
 * has moved. When the wait began, its length was not known. Returns its cost. */
int64_t survey_improve(Survey *survey, Recording *recording, int64_t allowance);

/* A running coroutine that the roster lacks shows that the host has taken the link away. */
void survey_note_running(Survey *survey, const Chain *chain);

Doubts survey_doubts(const Survey *survey, int64_t duration);
