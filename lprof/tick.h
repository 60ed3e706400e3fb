/* What a sampler does at each tick.
 *
 * To "pay" time is to charge it to recordings. Each stretch of a thread's time goes to one state:
 * the one that is running, or outside Lua the one that ran last. A state that has called another
 * gets that time too. */
#pragma once

#include "core/os/backtrace.h"
#include "core/runtime/state/running.h"
#include "lprof/feed.h"
#include "lprof/lockstep.h"
#include "lprof/survey_rounds.h"

typedef struct {
    int64_t interval;
    size_t recordings;
} Demand;

/* One OS thread's timer for one clock, which all states share. Its ticker's lock covers it. It
 * knows states by their main threads, since they may be closed on any thread at any time. */
struct Sampler {
    Sampler *next;
    Ticker *ticker;
    TickerSettings settings;
    VEC(Demand) demands;
    ProcessId process;
    ThreadId thread;
    StackBounds bounds;

    uintptr_t recent[MOST_NESTED_STATES]; /* the states that ran or came here, latest first */
    uintptr_t found[MOST_NESTED_STATES];  /* those that the last tick was charged to */
    size_t found_count;
    bool found_outside_lua;
    int64_t unpaid; /* time not yet charged because a guard was held; so is unpaid_wait */
    int64_t unpaid_wait;
    bool owes_to_hook;       /* the hook must take the sample that the last tick could not */
    bool has_stack_for_hook; /* that tick lacked only the line */
    Lockstep lockstep;
    SurveyRounds surveys;

    CounterHistory counters;
    Chain chain;
    Stack stack;
    Stack merged; /* the same with native frames */
    Backtrace backtrace;
};

static inline bool same_clock(TickerSettings a, TickerSettings b) {
    return a.wall == b.wall && a.monotonic == b.monotonic;
}

/* A TickHandler whose context is a Sampler. */
WaitFinding tick_handle(void *sampler, const Tick *tick);

/* Notes the state as the most recent one on the sampler's thread. */
void tick_note_state(Sampler *sampler, uintptr_t main);

/* For a state that is leaving the sampler's thread: charges it the wall time that is due there. */
void tick_note_departure(Sampler *sampler, Runtime *runtime);

/* Called from the one-shot hook: takes the sample that a tick could not. */
void tick_finish_in_hook(Sampler *sampler, Runtime *runtime, const lua_Debug *event);

/* The CPU time that all the process's samplers have seen. */
int64_t tick_sampled_cpu(void);
