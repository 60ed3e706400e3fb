/* Runs in a signal handler, but for joining: no locks, malloc, stdio or Lua API. */
#include "lprof/survey_rounds.h"

#include "core/os/clock.h"
#include "core/runtime/state/running.h"
#include "lprof/feed.h"

/* The budget is one part in this many. */
enum { BUDGET = 125 };

#define COST_OF_A_TURN (NS_PER_MICROSECOND / 2)
#define FREE_IN_A_WAIT (50 * NS_PER_MICROSECOND)
#define MOST_CREDIT (1000 * NS_PER_MICROSECOND)

bool survey_rounds_join(SurveyRounds *rounds, uintptr_t main) {
    for (size_t i = 0; i < rounds->states.count; i++) {
        if (rounds->states.items[i] == main)
            return true;
    }
    return VEC_PUSH(&rounds->states, main);
}

static void earn(SurveyRounds *rounds) {
    int64_t now = clock_monotonic();
    rounds->credit = smaller(rounds->credit + (now - rounds->credited_until) / BUDGET, MOST_CREDIT);
    rounds->credited_until = now;
}

static Survey *survey_of(const Recording *recording) {
    return feed_of(recording) ? feed_of(recording)->survey : NULL;
}

typedef struct {
    const Interrupt *interrupt;
    bool in_a_wait;
    int64_t allowance; /* for each state */
    int64_t spent;
} Round;

/* Returns whether the state still has a recording that wants surveys. Only the OS thread that it
 * is on may read it. */
static bool survey_state(Runtime *runtime, Round *round) {
    bool wanted = false;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Survey *survey = survey_of(each);
        wanted |= survey != NULL;
        if (!survey || !runtime_is_on(runtime, pthread_self()))
            continue;
        round->spent += survey_take(survey, each, round->interrupt, round->allowance);
        survey->is_of_a_wait = round->in_a_wait;
        if (round->in_a_wait)
            roster_wake_on_request(&survey->roster);
    }
    return wanted;
}

static void take_turn(SurveyRounds *rounds, Round *round) {
    bool busy = false;
    size_t turn = rounds->next++ % rounds->states.count;
    Runtime *runtime = running_enter(rounds->states.items[turn], &busy);
    bool stays = runtime ? survey_state(runtime, round) : busy;
    if (runtime)
        runtime_leave(runtime);
    if (!stays)
        rounds->states.items[turn] = rounds->states.items[--rounds->states.count];
    round->spent += COST_OF_A_TURN;
}

/* No tick comes during a wait, so its survey may have to stand for a long time. It gets what the
 * other ticks have saved, and a little of the time that the thread would sleep anyway. It is never
 * skipped, and nor is the one that replaces it. */
void survey_rounds_tick(SurveyRounds *rounds, const Interrupt *interrupt, int64_t interval,
                        bool in_a_wait) {
    earn(rounds);
    if (rounds->credit < 0 && !in_a_wait && !rounds->follows_a_wait)
        return;
    rounds->follows_a_wait = in_a_wait;
    int64_t free_time = in_a_wait ? FREE_IN_A_WAIT : 0;
    int64_t allowance = in_a_wait ? free_time + larger(rounds->credit / 2, 0)
                                  : smaller(rounds->credit, interval / BUDGET * 3 / 4);
    size_t turns = rounds->states.count;
    Round round = {interrupt, in_a_wait, allowance / (int64_t)turns};
    do {
        take_turn(rounds, &round);
    } while (--turns && round.spent < allowance);
    rounds->credit = larger(rounds->credit - larger(round.spent - free_time, 0), -MOST_CREDIT);
}

void survey_rounds_after_wait(SurveyRounds *rounds, Runtime *runtime, const Interrupt *interrupt) {
    earn(rounds);
    runtime_enter(runtime);
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (survey_of(each) && runtime_is_on(runtime, pthread_self()))
            rounds->credit -= survey_improve(survey_of(each), each, interrupt, rounds->credit);
    }
    runtime_leave(runtime);
}
