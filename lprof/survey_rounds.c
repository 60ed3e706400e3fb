/* Runs in a signal handler, but for joining: no locks, malloc, stdio or Lua API. */
#include "lprof/survey_rounds.h"

#include "core/os/clock.h"
#include "core/runtime/state/running.h"
#include "lprof/feed.h"

/* The budget is one part in this many. */
enum { BUDGET = 125 };

#define MOST_CREDIT (1000 * NS_PER_MICROSECOND)

bool survey_rounds_join(SurveyRounds *rounds, uintptr_t main) {
    for (size_t i = 0; i < rounds->states.count; i++) {
        if (rounds->states.items[i] == main)
            return true;
    }
    return VEC_PUSH(&rounds->states, main);
}

static int64_t earn(SurveyRounds *rounds) {
    int64_t now = clock_monotonic();
    rounds->credit = smaller(rounds->credit + (now - rounds->credited_until) / BUDGET, MOST_CREDIT);
    return rounds->credited_until = now;
}

/* The debt is bounded, because a thread that was preempted has not really spent the time. */
static void spend(SurveyRounds *rounds, int64_t since) {
    rounds->credit = larger(rounds->credit - (clock_monotonic() - since), -MOST_CREDIT / 4);
}

static Survey *survey_of(const Recording *recording) {
    return feed_of(recording) ? feed_of(recording)->survey : NULL;
}

/* Returns whether the state still has a recording that wants surveys. Only the OS thread that it
 * is on may read it. */
static bool survey_state(Runtime *runtime, const Interrupt *interrupt, int64_t allowance,
                         bool in_a_wait) {
    bool wanted = false;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Survey *survey = survey_of(each);
        wanted |= survey != NULL;
        if (!survey || !runtime_is_on(runtime, pthread_self()))
            continue;
        survey_take(survey, each, interrupt, allowance);
        survey->is_of_a_wait = in_a_wait;
        if (in_a_wait)
            roster_wake_on_request(&survey->roster);
    }
    return wanted;
}

static void take_turn(SurveyRounds *rounds, const Interrupt *interrupt, int64_t allowance,
                      bool in_a_wait) {
    bool busy = false;
    size_t turn = rounds->next++ % rounds->states.count;
    Runtime *runtime = running_enter(rounds->states.items[turn], &busy);
    bool stays = runtime ? survey_state(runtime, interrupt, allowance, in_a_wait) : busy;
    if (runtime)
        runtime_leave(runtime);
    if (!stays)
        rounds->states.items[turn] = rounds->states.items[--rounds->states.count];
}

/* No tick comes during a wait, so its survey may have to stand for a long time. It gets what the
 * other ticks have saved, and is never skipped; nor is the one that replaces it. */
void survey_rounds_tick(SurveyRounds *rounds, const Interrupt *interrupt, int64_t interval,
                        bool in_a_wait) {
    int64_t began = earn(rounds);
    if (rounds->credit < 0 && !in_a_wait && !rounds->follows_a_wait)
        return;
    rounds->follows_a_wait = in_a_wait;
    int64_t allowance =
        in_a_wait ? rounds->credit / 2 : smaller(rounds->credit, interval / BUDGET * 3 / 4);
    size_t turns = rounds->states.count;
    do {
        take_turn(rounds, interrupt, allowance / (int64_t)turns, in_a_wait);
    } while (--turns && rounds->states.count && clock_monotonic() - began < allowance);
    spend(rounds, began);
}

void survey_rounds_after_wait(SurveyRounds *rounds, Runtime *runtime, const Interrupt *interrupt) {
    int64_t began = earn(rounds);
    runtime_enter(runtime);
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (survey_of(each) && runtime_is_on(runtime, pthread_self()))
            survey_improve(survey_of(each), each, interrupt, rounds->credit);
    }
    runtime_leave(runtime);
    spend(rounds, began);
}
