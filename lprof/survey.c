/* All but opening and closing may run in a signal handler: no locks, malloc, stdio or Lua API. */
#include "lprof/survey.h"

#include "core/os/clock.h"
#include "core/os/machine.h"
#include "core/vm/coroutines.h"

enum { FEWEST_VISITS = 8 };

#define FIRST_VISIT_COST NS_PER_MICROSECOND
#define FIRST_ALLOWANCE (100 * NS_PER_MICROSECOND)

/* Over 36 years, which 100,000 coroutines wait in three hours. A profile can hold twice that. */
#define MOST_CHARGED ((int64_t)1 << 60)

Survey *survey_open(Runtime *runtime) {
    Survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return NULL;
    survey->findings.any.source = MEMORY_PAGES;
    survey->visit_cost = FIRST_VISIT_COST;
    survey->random = hash_word((uint64_t)clock_monotonic(), (uintptr_t)survey);
    roster_open(&survey->roster, runtime);
    return survey;
}

void survey_close(Survey *survey) {
    roster_close(&survey->roster);
    VEC_FREE(&survey->findings);
    VEC_FREE(&survey->stack.functions);
    free(survey);
}

static void charge_findings(Survey *survey, Recording *recording, int64_t time) {
    if (time <= 0)
        return;
    for (size_t i = 0; i < survey->findings.count; i++) {
        const Finding *finding = &survey->findings.items[i];
        double amount = (double)time * finding->weight;
        int64_t room = MOST_CHARGED - survey->charged;
        int64_t charge = amount < (double)room ? smaller((int64_t)amount, room) : room;
        if (finding->cell == NO_ID || !charge)
            continue;
        survey->charged += charge;
        int64_t *values = recording->tree.cells.items[finding->cell].values;
        values[METRIC_TIME] += charge;
        values[METRIC_SAMPLES] += !survey->is_counted;
    }
    survey->unsurveyed += survey->roster.is_shared ? time : 0;
    survey->is_counted = true;
}

static void count_time(Survey *survey, Recording *recording, int64_t now) {
    int64_t time = larger(now - larger(survey->counted_until, recording->started), 0);
    survey->counted_until = larger(survey->counted_until, now);
    if (survey->in_a_wait)
        charge_findings(survey, recording, time);
    else
        survey->owed += time;
}

static void pay_all_but(Survey *survey, Recording *recording, int64_t now, int64_t left_owed) {
    count_time(survey, recording, now);
    charge_findings(survey, recording, survey->owed - left_owed);
    survey->owed = smaller(survey->owed, left_owed);
}

void survey_pay(Survey *survey, Recording *recording, int64_t now) {
    pay_all_but(survey, recording, now, 0);
}

void survey_skip(Survey *survey, Recording *recording, ThreadPhase phase) {
    count_time(survey, recording, phase.since);
    survey->in_a_wait = phase.in_a_wait;
}

static CellId find_cell(Survey *survey, Recording *recording, const lua_State *thread) {
    Runtime *runtime = recording->runtime;
    Stack *stack = &survey->stack;
    survey->chain.threads[0] = (lua_State *)thread;
    survey->chain.count = 1;
    /* Another OS thread may be running the state unnoticed, so every value is probed. */
    Interrupt wary = {.asynchronous = true, .concurrent = true, .probe = machine_probe};
    StackRequest request = {&survey->chain, &wary, .depth = recording->options.depth,
                            .is_suspended = true};
    /* A stack that is being reallocated counts as (suspended) itself. */
    if (stack_capture(&runtime->code, &request, stack) != CAPTURE_DONE)
        stack->functions.count = stack->line = 0;
    NodeId node = VEC_PUSH(&stack->functions, CODE_SUSPENDED)
                      ? stack_node(stack, recording->options.depth, &recording->tree)
                      : NO_ID;
    contexts_note_alive(&runtime->contexts, &survey->chain);
    LabelsId labels = label_book_of_suspended(&recording->labels, &runtime->contexts, thread);
    CellId cell = tree_cell_like(&recording->tree, (Cell){node, stack->line, .labels = labels});
    recording->facts.dropped += cell == NO_ID;
    return cell;
}

static CellId visit(Survey *survey, Recording *recording, const lua_State *thread) {
    CoroutineStatus status = vm_coroutine_status(recording->runtime->main, thread, machine_probe);
    roster_set_likely(&survey->roster, thread,
                      status == COROUTINE_SUSPENDED || status == COROUTINE_ACTIVE);
    return status == COROUTINE_SUSPENDED ? find_cell(survey, recording, thread) : NO_ID;
}

/* Draws one from each of `count` equal stretches, which gives each the same chance. */
static void draw(Survey *survey, size_t first, size_t population, size_t count) {
    const lua_State *const *threads = survey->roster.threads.items;
    if (!population)
        return;
    count = count < population ? count : population;
    survey->is_partial |= count < population;
    for (size_t i = 0; i < count; i++) {
        size_t offset = hash_word(0, survey->random++) % population;
        const lua_State *thread = threads[first + (i * population + offset) / count];
        __builtin_prefetch(thread);
        if (!VEC_PUSH(&survey->findings,
                      ((Finding){thread, NO_ID, (float)population / (float)count})))
            survey->roster.incomplete = true;
    }
}

static size_t affordable_visits(const Survey *survey, int64_t allowance) {
    return (size_t)larger(allowance / survey->visit_cost, FEWEST_VISITS);
}

/* All are drawn before any is visited, since a visit reorders the roster. */
static void replace_findings(Survey *survey, Recording *recording, int64_t allowance) {
    const Roster *roster = &survey->roster;
    int64_t began = clock_monotonic();
    size_t visits = affordable_visits(survey, allowance);
    size_t unlikely = roster->threads.count - roster->likely_count;
    survey->findings.count = 0;
    survey->is_partial = survey->is_counted = false;
    roster_wake_on_request(&survey->roster);
    draw(survey, 0, roster->likely_count, visits - (unlikely < visits / 4 ? unlikely : visits / 4));
    draw(survey, roster->likely_count, unlikely, visits - survey->findings.count);
    for (size_t i = 0; i < survey->findings.count; i++) {
        Finding *finding = &survey->findings.items[i];
        finding->cell = visit(survey, recording, finding->thread);
    }
    if (!survey->findings.count)
        return;
    /* A survey that was preempted must not make the next ones tiny. */
    int64_t cost = (clock_monotonic() - began) / (int64_t)survey->findings.count;
    survey->visit_cost = (7 * survey->visit_cost + smaller(cost, 4 * survey->visit_cost)) / 8 + 1;
}

static int64_t usual_cost(const Survey *survey) {
    return (int64_t)survey->findings.count * survey->visit_cost;
}

static bool can_read(const Survey *survey, const Recording *recording) {
    return !survey->roster.is_shared && runtime_state_exists(recording->runtime);
}

void survey_begin(Survey *survey, Recording *recording) {
    survey->findings.count = 0;
    survey->in_a_wait = false;
    survey->owed = survey->charged = survey->unsurveyed = 0;
    if (runtime_is_on(recording->runtime, thread_self()) && can_read(survey, recording))
        replace_findings(survey, recording, FIRST_ALLOWANCE);
}

int64_t survey_take(Survey *survey, Recording *recording, ThreadPhase phase, int64_t allowance) {
    survey_skip(survey, recording, phase);
    if (can_read(survey, recording))
        replace_findings(survey, recording, allowance);
    if (!phase.in_a_wait)
        pay_all_but(survey, recording, clock_monotonic(), phase.left_owed);
    return usual_cost(survey);
}

int64_t survey_improve(Survey *survey, Recording *recording, int64_t allowance) {
    bool is_worthwhile = survey->in_a_wait && survey->is_partial &&
                         affordable_visits(survey, allowance) > 4 * survey->findings.count &&
                         can_read(survey, recording);
    for (size_t i = 0; is_worthwhile && i < survey->findings.count; i++) {
        const Finding *finding = &survey->findings.items[i];
        is_worthwhile = visit(survey, recording, finding->thread) == finding->cell;
    }
    if (is_worthwhile)
        replace_findings(survey, recording, allowance * 3 / 4);
    return is_worthwhile ? usual_cost(survey) : 0;
}

void survey_note_running(Survey *survey, const Chain *chain) {
    Roster *roster = &survey->roster;
    for (size_t i = 0; i < chain->count; i++) {
        if (roster_add(roster, chain->threads[i]))
            roster->incomplete = true;
    }
}

Doubts survey_doubts(const Survey *survey, int64_t duration) {
    return doubt_if(survey->roster.incomplete, DOUBT_COROUTINES_UNSEEN) |
           doubt_if(survey->unsurveyed > duration / 50, DOUBT_COROUTINES_SHARED) |
           doubt_if(survey->charged == MOST_CHARGED, DOUBT_WAITS_OVERFLOW);
}
