/* Runs in a signal handler, but for joining: no locks, malloc, stdio or Lua API. */
#include "lprof/survey_rounds.h"

#include "core/os/clock.h"
#include "core/runtime/recording/context_control.h"
#include "core/runtime/state/running.h"
#include "lprof/feed.h"

/* The budget is one part in this many. */
enum { BUDGET = 150 };

#define COST_OF_A_TURN (NS_PER_MICROSECOND / 2)
#define FREE_IN_A_WAIT (50 * NS_PER_MICROSECOND)
#define MOST_CREDIT NS_PER_MILLISECOND

bool survey_rounds_join(SurveyRounds *rounds, uintptr_t main) {
    rounds->thread = thread_self();
    for (size_t i = 0; i < rounds->states.count; i++) {
        if (rounds->states.items[i] == main)
            return true;
    }
    return VEC_PUSH(&rounds->states, main);
}

static void earn(SurveyRounds *rounds, int64_t now) {
    rounds->credit = smaller(rounds->credit + (now - rounds->credited_until) / BUDGET, MOST_CREDIT);
    rounds->credited_until = now;
}

static Survey *survey_of(const Recording *recording) {
    return feed_of(recording) ? feed_of(recording)->survey : NULL;
}

typedef struct {
    ThreadId thread;
    ThreadPhase phase;
    int64_t allowance;
    int64_t share; /* of each state */
    int64_t spent;
} Round;

/* Returns whether the state still has a recording that wants surveys. Only the OS thread that it
 * is on may read it. */
static bool survey_state(Runtime *runtime, Round *round) {
    bool wanted = false;
    bool is_its_turn = round->spent < round->allowance;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Survey *survey = survey_of(each);
        wanted |= survey != NULL;
        if (!survey || !runtime_is_on(runtime, round->thread))
            continue;
        if (is_its_turn || (round->phase.in_a_wait && roster_has_woken(&survey->roster)))
            round->spent += survey_take(survey, each, round->phase, round->share);
        else
            survey_skip(survey, each, round->phase);
        if (round->phase.in_a_wait)
            context_ask_for_wake(runtime);
    }
    return wanted;
}

/* Where a wait begins or ends, every state is told. A wait's round also surveys each one that has
 * run since its last survey. */
static int64_t go_round(SurveyRounds *rounds, int64_t allowance, ThreadPhase phase) {
    size_t turns = rounds->states.count;
    bool tells_all = phase.in_a_wait || rounds->follows_a_wait;
    Round round = {rounds->thread, phase, allowance, allowance / (int64_t)turns};
    for (size_t at = rounds->next; turns-- && (tells_all || round.spent < allowance);) {
        bool busy = false;
        bool is_its_turn = round.spent < allowance;
        at %= rounds->states.count;
        Runtime *runtime = running_enter(rounds->states.items[at], &busy);
        bool stays = runtime ? survey_state(runtime, &round) : busy;
        if (runtime)
            runtime_leave(runtime);
        if (stays)
            at++;
        else
            rounds->states.items[at] = rounds->states.items[--rounds->states.count];
        rounds->next = is_its_turn ? at : rounds->next;
        round.spent += is_its_turn ? COST_OF_A_TURN : 0;
    }
    return round.spent;
}

/* No tick comes during a wait, so its survey may have to stand for a long time. It gets what has
 * been saved, and a little of the time that the thread would sleep anyway. */
static void tick_in_a_wait(SurveyRounds *rounds, ThreadPhase phase) {
    earn(rounds, clock_monotonic());
    int64_t spent = go_round(rounds, FREE_IN_A_WAIT + rounds->credit / 2, phase);
    rounds->credit = larger(rounds->credit - larger(spent - FREE_IN_A_WAIT, 0), 0);
}

/* Rounds fall due at even steps of time, and each pays only up to the last step. If it paid for all
 * the time so far, a tick that ends a preemption would take what came before it as well. */
static void tick_while_running(SurveyRounds *rounds, ThreadPhase phase, int64_t interval,
                               int64_t weight) {
    rounds->until_due -= weight;
    if (rounds->until_due < 0) {
        phase.left_owed = rounds->step ? -rounds->until_due % rounds->step : 0;
        int64_t allowance = smaller(interval / BUDGET, MOST_CREDIT);
        rounds->step = go_round(rounds, allowance, phase) * BUDGET;
        rounds->until_due = rounds->step - phase.left_owed;
    } else if (rounds->follows_a_wait) {
        go_round(rounds, 0, phase);
    }
}

void survey_rounds_tick(SurveyRounds *rounds, int64_t interval, const Tick *tick) {
    ThreadPhase phase = {tick->resting, clock_monotonic() - tick->stood};
    if (phase.in_a_wait)
        tick_in_a_wait(rounds, phase);
    else
        tick_while_running(rounds, phase, interval, tick->weight);
    rounds->follows_a_wait = phase.in_a_wait;
}

void survey_rounds_after_wait(SurveyRounds *rounds, Runtime *runtime) {
    earn(rounds, clock_monotonic());
    runtime_enter(runtime);
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (survey_of(each) && runtime_is_on(runtime, thread_self()))
            rounds->credit =
                larger(rounds->credit - survey_improve(survey_of(each), each, rounds->credit), 0);
    }
    runtime_leave(runtime);
}
