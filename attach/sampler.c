#include "attach/sampler.h"

#include "attach/finder.h"
#include "core/base/cadence.h"
#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/target_threads.h"
#include "core/os/usage.h"
#include "core/profile/doubts.h"

#include <errno.h>

/* A chore waits so many times the CPU time that it took, which keeps it to a small share of ours.
 * Elapsed time would turn one preemption into a long blind spell. */
enum { REST_AFTER_A_CHORE = 20, REST_AFTER_A_SCAN = 8 };

enum { LONGEST_GAP_BETWEEN_SCANS = 8 };

typedef struct {
    pid_t id;
    Finder finder;
    Ledger ledger;
    ThreadUsage usage;
    Spot spot;
    size_t looks_asleep; /* in a row, without running in between */
    bool has_slept_through_a_refresh;
    int64_t next_scan;
    int64_t scan_gap; /* in intervals */
} Watched;

struct OutsideSampler {
    Subject *subject;
    SamplerOptions options;
    VEC(Watched) threads; /* in the order of the target's */
    Cadence cadence;
    int64_t due;
    int64_t next_refresh;
    int64_t last_birth; /* when a new thread was last found */
    int64_t last_naming;
    int64_t naming_cost;
    int64_t step_cost;
    bool has_begun;
    bool has_ended;
    bool has_restarted; /* so the names of old functions are settled */

    /* Since the start or the restart. */
    int64_t started;
    int64_t started_by_calendar;
    int64_t counted_until; /* when the threads' clocks were last read */
    int64_t time_late;
    bool has_guessed;
};

static int64_t own_cpu_time(void) {
    return usage_so_far().thread_cpu;
}

static Watched watch(const OutsideSampler *sampler, pid_t id, int64_t now) {
    Watched thread = {id, .usage = target_thread_usage(&sampler->subject->target, id)};
    thread.ledger.interval = sampler->options.interval;
    thread.ledger.paid_until[ON_CPU] = thread.usage.cpu_time;
    thread.ledger.paid_until[ON_WALL] = now;
    if (sampler->has_begun || sampler->options.from_launch)
        thread.ledger.unseen[ON_CPU] = thread.usage.cpu_time;
    return thread;
}

static void unwatch(Watched *thread) {
    ledger_close(&thread->ledger, thread->usage.cpu_time);
    VEC_FREE(&thread->ledger.unpaid);
}

/* The kernel lists threads in the order of their births, so the old list is read through once. */
static void follow_threads(OutsideSampler *sampler, int64_t now) {
    const Target *target = &sampler->subject->target;
    VEC(Watched) threads = {0};
    if (!target->threads.count || !VEC_EXTEND(&threads, target->threads.count))
        return;
    size_t next = 0;
    for (size_t i = 0; i < threads.count; i++) {
        size_t at = next;
        while (at < sampler->threads.count &&
               sampler->threads.items[at].id != target->threads.items[i].id)
            at++;
        bool is_known = at < sampler->threads.count;
        threads.items[i] = is_known ? sampler->threads.items[at]
                                    : watch(sampler, target->threads.items[i].id, now);
        for (; is_known && next < at; next++)
            unwatch(&sampler->threads.items[next]);
        next += is_known;
        sampler->last_birth = is_known ? sampler->last_birth : now;
    }
    for (; next < sampler->threads.count; next++)
        unwatch(&sampler->threads.items[next]);
    VEC_FREE(&sampler->threads);
    sampler->threads.any = threads.any;
}

/* The look that stands for a whole sleep is made again, once. The first may have met memory that
 * was mapped after the last refresh. */
static void doubt_last_look(Watched *thread) {
    if (thread->looks_asleep > 1 && !thread->has_slept_through_a_refresh)
        thread->looks_asleep = 1;
    thread->has_slept_through_a_refresh = true;
}

/* A young process maps its libraries and its heap in quick succession, and a young thread a heap of
 * its own. So refreshes are then more frequent. */
static void refresh(OutsideSampler *sampler, int64_t now) {
    int64_t used_before = own_cpu_time();
    sampler->has_ended = target_refresh(&sampler->subject->target) != STATUS_OK;
    if (!sampler->has_ended)
        follow_threads(sampler, now);
    for (size_t i = 0; i < sampler->threads.count; i++)
        doubt_last_look(&sampler->threads.items[i]);
    int64_t gap = smaller((now - sampler->last_birth) / 4, 100 * NS_PER_MILLISECOND);
    sampler->next_refresh = now + larger(gap, REST_AFTER_A_CHORE * (own_cpu_time() - used_before));
}

OutsideSampler *outside_sampler_new(Subject *subject, SamplerOptions options) {
    OutsideSampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    sampler->subject = subject;
    sampler->options = options;
    sampler->started = sampler->counted_until = sampler->due = sampler->last_naming =
        clock_monotonic();
    sampler->started_by_calendar = clock_calendar();
    sampler->cadence.random = (uint64_t)sampler->started;
    refresh(sampler, sampler->started);
    sampler->has_begun = true;
    return sampler;
}

void outside_sampler_free(OutsideSampler *sampler) {
    for (size_t i = 0; sampler && i < sampler->threads.count; i++)
        VEC_FREE(&sampler->threads.items[i].ledger.unpaid);
    if (sampler)
        VEC_FREE(&sampler->threads);
    free(sampler);
}

int64_t outside_sampler_due(const OutsideSampler *sampler) {
    return sampler->due;
}

/* Time outside Lua goes to the state that ran last. A stack cannot be read while it is being
 * reallocated, which is brief, so the look is tried again. */
static StackSample look(OutsideSampler *sampler, Watched *watched, const TargetThread *thread,
                        bool is_busy) {
    enum { TRIES = 4 };
    StackSample seen = {NO_ID, true};
    for (int tries = 0; tries < TRIES && seen.cell == NO_ID; tries++) {
        mirror_forget(&sampler->subject->mirror);
        Running running = finder_look(&watched->finder, sampler->subject, thread, is_busy);
        ForeignState *state = watched->spot.state = watched->finder.last_state;
        if (!state)
            return seen;
        /* Learning the builtins takes so long that the look must be made again. */
        if (!state->functions_when_named) {
            state->reader->find_names(state);
            state->functions_when_named = 1;
            continue;
        }
        sampler->has_guessed |= running.is_guess;
        seen = state->reader->sample(state, running.threads, running.count, sampler->options.depth);
    }
    ForeignState *state = watched->spot.state;
    watched->spot.cell = seen.cell != NO_ID ? seen.cell : state->reader->unknown_cell(state);
    return seen;
}

/* Host code may have resumed a thread that we know nothing of. Scans that find none grow rarer. */
static void locate(OutsideSampler *sampler, Watched *watched, const TargetThread *thread,
                   bool is_busy) {
    StackSample seen = look(sampler, watched, thread, is_busy);
    int64_t now = clock_monotonic();
    bool will_be_reused = watched->looks_asleep == 2;
    if (!seen.in_host_code || (now < watched->next_scan && !will_be_reused))
        return;
    int64_t used_before = own_cpu_time();
    bool found = finder_scan(&watched->finder, sampler->subject, thread, seen.jump_buffer);
    watched->scan_gap = found ? 0 : smaller(2 * watched->scan_gap + 1, LONGEST_GAP_BETWEEN_SCANS);
    watched->next_scan =
        now + larger(watched->scan_gap * sampler->options.interval,
                     found ? 0 : REST_AFTER_A_SCAN * (own_cpu_time() - used_before));
    if (found)
        look(sampler, watched, thread, is_busy);
}

/* A thread that waits for a processor shows as running, and stands where the kernel likes to
 * switch. Once it gets one, the kernel says how long it has waited. Its cpu time was brought up to
 * date as the wait began, so the unconfirmed samples are those of the wait. A wait for our own look
 * does not count, since that may have begun anywhere. */
static bool was_queued(const OutsideSampler *sampler, const Watched *watched, ThreadUsage usage) {
    return usage.time_queued - watched->usage.time_queued >
           sampler->step_cost + sampler->options.interval / 4;
}

/* A thread that has not run since the last look is where it was. */
static void sample_thread(OutsideSampler *sampler, Watched *watched, const TargetThread *thread) {
    const Target *target = &sampler->subject->target;
    ThreadUsage usage = target_thread_usage(target, thread->id);
    if (!usage.exists)
        return;
    if (was_queued(sampler, watched, usage))
        ledger_cancel_unconfirmed(&watched->ledger);
    ledger_settle(&watched->ledger, usage.cpu_time);
    bool has_slept_on = watched->looks_asleep && usage.runs == watched->usage.runs;
    watched->has_slept_through_a_refresh &= has_slept_on;
    watched->usage = usage;
    ThreadActivity activity =
        has_slept_on ? (ThreadActivity){0} : target_thread_activity(target, thread->id);
    bool is_running = activity.state == THREAD_RUNNING;
    watched->looks_asleep = has_slept_on ? watched->looks_asleep + 1 : !is_running;
    if (is_running || (sampler->options.with_waits && watched->looks_asleep <= 2))
        locate(sampler, watched, thread, is_running);
    ledger_add_sample(&watched->ledger, watched->spot, clock_monotonic(), is_running);
    /* We move off the thread's processor. There we would mostly run while the thread sleeps, and so
     * miss its work. */
    if (is_running && watched->spot.state)
        leave_processor(activity.processor);
}

static bool has_new_functions(const ForeignState *state) {
    return state->functions_met > state->functions_when_named;
}

static void find_names(Subject *subject, bool of_all) {
    for (size_t i = 0; i < subject->states.count; i++) {
        ForeignState *state = subject->states.items[i];
        if (!state->functions_met || !(of_all || has_new_functions(state)))
            continue;
        mirror_forget(&subject->mirror);
        state->reader->find_names(state);
        state->functions_when_named = state->functions_met;
    }
}

/* Looks for names during the recording. No sample is taken meanwhile, so that time is deferred to
 * later samples. */
static void name_meanwhile(OutsideSampler *sampler, bool of_all) {
    int64_t began = clock_monotonic();
    int64_t used_before = own_cpu_time();
    find_names(sampler->subject, of_all);
    sampler->naming_cost = own_cpu_time() - used_before;
    sampler->last_naming = clock_monotonic();
    int64_t elapsed = sampler->last_naming - began;
    for (size_t i = 0; elapsed > sampler->options.interval && i < sampler->threads.count; i++) {
        Watched *watched = &sampler->threads.items[i];
        int64_t used = target_thread_usage(&sampler->subject->target, watched->id).cpu_time -
                       watched->usage.cpu_time;
        ledger_defer(&watched->ledger, larger(smaller(used, elapsed), 0), elapsed);
    }
    sampler->due += elapsed;
}

/* The process may end at any time, and names cannot be found afterwards. Those of old functions are
 * looked for again now and then, since a module gets its name only once it has loaded. */
static void name_if_due(OutsideSampler *sampler, int64_t now) {
    const Subject *subject = sampler->subject;
    int64_t waited = now - sampler->last_naming;
    if (waited < larger(10 * NS_PER_MILLISECOND, REST_AFTER_A_CHORE * sampler->naming_cost))
        return;
    bool of_all = waited > sampler->last_naming - sampler->started;
    bool is_due = of_all;
    for (size_t i = 0; i < subject->states.count && !is_due; i++)
        is_due = has_new_functions(subject->states.items[i]);
    if (is_due)
        name_meanwhile(sampler, of_all);
}

bool outside_sampler_step(OutsideSampler *sampler) {
    const Target *target = &sampler->subject->target;
    int64_t interval = sampler->options.interval;
    int64_t now = clock_monotonic();
    if (!sampler->has_ended &&
        (now >= sampler->next_refresh || target_thread_count(target) != sampler->threads.count))
        refresh(sampler, now);
    if (sampler->has_ended)
        return false;
    sampler->time_late += larger(now - sampler->due - interval, 0);
    for (size_t i = 0; i < sampler->threads.count && i < target->threads.count; i++)
        sample_thread(sampler, &sampler->threads.items[i], &target->threads.items[i]);
    sampler->due =
        larger(sampler->due, now - interval / 2) + cadence_next(&sampler->cadence, interval);
    name_if_due(sampler, now);
    sampler->counted_until = clock_monotonic();
    sampler->step_cost = smaller(sampler->counted_until - now, interval);
    return true;
}

void outside_sampler_settle(OutsideSampler *sampler) {
    Subject *subject = sampler->subject;
    bool exists = !sampler->has_ended && target_exists(&subject->target);
    bool has_run_lua = false;
    for (size_t i = 0; i < subject->states.count; i++)
        has_run_lua |= subject->states.items[i]->tree.cells.count != 0;
    /* If no sample found Lua running, the first thread's time goes to the first state, as time
     * outside Lua. */
    if (!has_run_lua && subject->states.count && sampler->threads.count)
        sampler->threads.items[0].ledger.latest = subject->states.items[0];
    for (size_t i = 0; i < sampler->threads.count; i++) {
        Watched *watched = &sampler->threads.items[i];
        ThreadUsage usage = target_thread_usage(&subject->target, watched->id);
        watched->usage.cpu_time = larger(watched->usage.cpu_time, exists ? usage.cpu_time : 0);
        ledger_close(&watched->ledger, watched->usage.cpu_time);
    }
    if (!exists)
        return;
    sampler->counted_until = clock_monotonic();
    name_meanwhile(sampler, !sampler->has_restarted);
}

static Doubts doubts_about(const OutsideSampler *sampler, ForeignState *state) {
    int64_t elapsed = sampler->counted_until - sampler->started;
    return doubt_if(true, state->reader->saves_every_line ? DOUBT_CALLS_FROM_OUTSIDE
                                                          : DOUBT_LINES_FROM_OUTSIDE) |
           doubt_if(!state->reader->sees_collector(state), DOUBT_COLLECTOR_FROM_OUTSIDE) |
           doubt_if(sampler->time_late > larger(elapsed / 4, 50 * NS_PER_MILLISECOND),
                    DOUBT_LATE_SAMPLES) |
           doubt_if(sampler->has_guessed, DOUBT_THREAD_GUESSED);
}

Status outside_sampler_profile(const OutsideSampler *sampler, ForeignState *state, Clock clock,
                               Profile **profile) {
    Profile *built =
        profile_new((ProfileFacts){.kind = clock == ON_CPU ? PROFILE_CPU : PROFILE_WALL,
                                   .timer = TIMER_MONOTONIC,
                                   .started = sampler->started_by_calendar,
                                   .duration = sampler->counted_until - sampler->started,
                                   .interval = sampler->options.interval});
    if (!built)
        return ENOMEM;
    built->title = profile_add_string(built, span_of(sampler->subject->target.name));
    CallTree tree = {.nodes = state->tree.nodes};
    for (size_t i = 0; i < state->tree.cells.count; i++) {
        const Cell *cell = &state->tree.cells.items[i];
        const int64_t *values = cell->values + 2 * (size_t)clock;
        if (!VEC_PUSH(&tree.cells,
                      ((Cell){cell->node, cell->line, .values = {values[0], values[1]}})))
            profile_fail(built, ENOMEM);
    }
    state->reader->add_to_profile(state, &tree, built);
    VEC_FREE(&tree.cells);
    if (!built->status)
        doubts_put_warnings(doubts_about(sampler, state), built);
    return profile_finish(built, profile);
}

void outside_sampler_restart(OutsideSampler *sampler) {
    const Subject *subject = sampler->subject;
    for (size_t i = 0; i < subject->states.count; i++) {
        CallTree *tree = &subject->states.items[i]->tree;
        for (size_t cell = 0; cell < tree->cells.count; cell++)
            memset(tree->cells.items[cell].values, 0, sizeof tree->cells.items->values);
    }
    sampler->started_by_calendar = clock_calendar();
    sampler->has_restarted = true;
    sampler->started = sampler->counted_until;
    sampler->time_late = 0;
}
