/* A thread that the state has left keeps its sampler. Starting a new timer at each move would never
 * sample a job that is shorter than the interval. */
#include "lprof/sampler.h"

#include "core/os/clock.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"
#include "core/runtime/recording/context_control.h"
#include "core/vm/collector.h"
#include "lprof/diagnosis.h"
#include "lprof/subscriptions.h"

#include <errno.h>

#define LONGEST_SCRAP (400 * NS_PER_MICROSECOND)

static void add_doubts(Recording *recording, Doubts doubts) {
    runtime_enter(recording->runtime);
    feed_of(recording)->evidence.doubts |= doubts;
    runtime_leave(recording->runtime);
}

static TimerKind timer_of(const Sampler *sampler) {
    if (sampler->settings.wall || sampler->settings.monotonic || !SYSTEM_HAS_CPU_TIMERS)
        return TIMER_MONOTONIC;
    return ticker_perf_use(sampler->ticker) == PERF_USED ? TIMER_PERF : TIMER_KERNEL_TICK;
}

static void expect_time(Recording *recording, int64_t time) {
    Feed *feed = feed_of(recording);
    runtime_enter(recording->runtime);
    feed->remainder.time_with_it = feed->evidence.time + time;
    runtime_leave(recording->runtime);
}

/* Unless `claim`, the remainder stays with the sampler, so that a peek does not change the weights
 * of later samples. */
static void settle_with(Sampler *sampler, Recording *recording, bool claim) {
    Feed *feed = feed_of(recording);
    uintptr_t key = recording->runtime->registered_as;
    ticker_lock(sampler->ticker);
    Tick rest = ticker_remainder(sampler->ticker);
    bool at_home = runtime_is_on(recording->runtime, sampler->thread);
    if (rest.unseen && at_home && ticker_is_here(sampler->ticker))
        tick_note_state(sampler, key);
    bool is_latest = at_home && sampler->recent[0] == key;
    Doubts doubts = doubt_if(rest.signal_lost && !is_latest, DOUBT_SIGNAL_LOST) |
                    doubt_if(timer_of(sampler) == TIMER_KERNEL_TICK &&
                                 ticker_perf_use(sampler->ticker) == PERF_CLOSED_BY_HOST,
                             DOUBT_PERF_CLOSED);
    if (at_home)
        recording->facts.timer = timer_of(sampler);
    if (is_latest && (claim || rest.unseen))
        ticker_flush(sampler->ticker);
    else if (is_latest)
        expect_time(recording,
                    smaller(rest.waited + rest.weight,
                            feed->first_sampler == sampler ? rest.end - feed->joined : INT64_MAX));
    /* The thread is running, so a rest is over, and the next period needs a sample of its own. */
    if (claim && ticker_is_here(sampler->ticker))
        ticker_wait_ended(sampler->ticker);
    for (size_t i = 0; i < sampler->found_count; i++)
        feed->remainder.in_place |= sampler->found[i] == key;
    feed->remainder.in_place |= at_home && !is_latest;
    ticker_unlock(sampler->ticker);
    add_doubts(recording, doubts);
}

/* Time after the last sample goes to that sample's cell, up to the longest normal gap between
 * samples. The rest is (unknown), unless it is so short that it is only the cost of starting and
 * stopping. */
static void choose_tail(Recording *recording) {
    const Feed *feed = feed_of(recording);
    int64_t time = feed->owed + larger(feed->remainder.time_with_it - feed->evidence.time, 0);
    int64_t kernel_ticks = recording->facts.timer == TIMER_KERNEL_TICK ? 3 : 1;
    int64_t longest = 2 * feed->settings.interval + kernel_ticks * clock_kernel_tick();
    int64_t placed = feed->cell != NO_ID && feed->remainder.in_place ? smaller(time, longest) : 0;
    recording->tail = (Tail){{feed->cell, placed}};
    if (time - placed >= smaller(feed->settings.interval / 10, LONGEST_SCRAP))
        recording->tail.unknown = (TailPart){recording_unknown_cell(recording, 0), time - placed};
}

/* Such a recording is not settled: the time since its last tick goes to whichever state the next
 * tick finds. */
static bool is_brief_and_pooled(const Recording *recording) {
    return recording->options.pooled &&
           recording->ended - recording->started <
               8 * larger(recording->facts.interval, clock_kernel_tick());
}

static void settle(Recording *recording, bool claim) {
    Feed *feed = feed_of(recording);
    if (recording->process != process_id() || is_brief_and_pooled(recording))
        return;
    feed->remainder = (Remainder){0};
    for (size_t i = 0; i < feed->samplers.count; i++)
        settle_with(feed->samplers.items[i], recording, claim);
    runtime_enter(recording->runtime);
    choose_tail(recording);
    recording->renew_tail = claim ? NULL : choose_tail;
    feed->owed = claim ? 0 : feed->owed;
    Evidence evidence = feed->evidence;
    if (feed->survey) {
        survey_pay(feed->survey, recording, recording->ended);
        evidence.doubts |= survey_doubts(feed->survey, recording->ended - recording->started);
    }
    runtime_leave(recording->runtime);
    recording->doubts = diagnosis_make(feed, evidence, recording->ended - recording->started);
    if (recording->options.pooled)
        recording->doubts &= ~WORK_ELSEWHERE;
}

static void restart(Recording *recording) {
    Feed *feed = feed_of(recording);
    feed->cell = NO_ID;
    feed->due = 0;
    if (feed->survey)
        survey_begin(feed->survey, recording);
    feed->evidence = diagnosis_begin();
}

static void free_feed(Feed *feed) {
    unsubscribe_all(feed);
    if (feed->survey)
        survey_close(feed->survey);
    free(feed);
}

static void detach(Recording *recording) {
    Feed *feed = feed_of(recording);
    runtime_enter(recording->runtime);
    recording->source = NULL;
    runtime_leave(recording->runtime);
    free_feed(feed);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)running;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Sampler *sampler = feed_of(each) ? subscription_here(feed_of(each)) : NULL;
        if (!sampler)
            continue;
        ticker_lock(sampler->ticker);
        ticker_wait_ended(sampler->ticker);
        tick_finish_in_hook(sampler, runtime, event);
        ticker_unlock(sampler->ticker);
    }
}

/* A host that resumes coroutines itself fires no hook. Without this, a resting ticker would miss
 * the waits that follow, until the thread had run for a whole kernel tick. */
static void on_wake(Runtime *runtime) {
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Feed *feed = feed_of(each);
        Sampler *sampler = feed && feed->survey ? subscription_here(feed) : NULL;
        if (!sampler)
            continue;
        ticker_lock(sampler->ticker);
        if (ticker_note_life(sampler->ticker)) {
            roster_wake_on_request(&feed->survey->roster);
            context_ask_for_wake(runtime);
        }
        ticker_unlock(sampler->ticker);
    }
}

/* The sampler's ticker is locked. Taking the guard waits for a survey on the state's old thread. */
static void join_surveys(Sampler *sampler, Runtime *runtime, Survey *survey) {
    bool joined = survey_rounds_join(&sampler->surveys, runtime->registered_as);
    runtime_enter(runtime);
    survey->roster.is_shared = false;
    survey->roster.incomplete |= !joined;
    roster_wake_on_request(&survey->roster);
    runtime_leave(runtime);
}

static Status follow(Recording *recording) {
    Feed *feed = feed_of(recording);
    Sampler *sampler = subscription_here(feed);
    if (!sampler && recording->process != process_id())
        return STATUS_OK;
    Status status = sampler ? STATUS_OK : subscribe_here(feed, &sampler);
    if (status) {
        add_doubts(recording, doubt_if(true, DOUBT_THREAD_REFUSED));
        return status;
    }
    ticker_lock(sampler->ticker);
    ticker_wait_ended(sampler->ticker);
    tick_note_state(sampler, recording->runtime->registered_as);
    if (feed->survey)
        join_surveys(sampler, recording->runtime, feed->survey);
    ticker_unlock(sampler->ticker);
    return STATUS_OK;
}

/* Wall time outside Lua is charged to the state only until it leaves the thread. Its time away is
 * not charged, even if it comes back. */
static void leave_old_thread(const Recording *recording) {
    const Feed *feed = feed_of(recording);
    for (size_t i = 0; feed && feed->settings.wall && i < feed->samplers.count; i++) {
        Sampler *sampler = feed->samplers.items[i];
        if (!runtime_is_on(recording->runtime, sampler->thread))
            continue;
        ticker_lock(sampler->ticker);
        tick_note_departure(sampler, recording->runtime);
        ticker_unlock(sampler->ticker);
    }
}

Status sampler_follow(Runtime *runtime) {
    if (!runtime_is_on(runtime, thread_self())) {
        for (Recording *each = runtime->recordings; each; each = each->next)
            leave_old_thread(each);
    }
    runtime_claim(runtime);
    Status first_failure = STATUS_OK;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        Status status = feed_of(each) ? follow(each) : STATUS_OK;
        first_failure = first_failure ? first_failure : status;
    }
    return first_failure;
}

/* A sampler that has lost its signal gets another chance here. One that has found a wait must look
 * again, since the new recording has no place for that wait's time. */
static void join(Sampler *sampler, Runtime *runtime, Recording *recording) {
    Feed *feed = feed_of(recording);
    ticker_lock(sampler->ticker);
    ticker_wait_ended(sampler->ticker);
    Tick rest = ticker_remainder(sampler->ticker);
    if (rest.unseen)
        ticker_flush(sampler->ticker);
    feed->first_sampler = recording->options.pooled ? NULL : sampler;
    feed->joined = rest.end;
    recording->facts.timer = timer_of(sampler);
    tick_note_state(sampler, runtime->registered_as);
    recording_begin(recording, runtime);
    if (feed->survey) {
        join_surveys(sampler, runtime, feed->survey);
        runtime_enter(runtime);
        survey_begin(feed->survey, recording);
        runtime_leave(runtime);
    }
    ticker_unlock(sampler->ticker);
}

static TickerSettings ticker_settings(const Recording *recording) {
    return (TickerSettings){recording->facts.interval, recording->facts.kind == PROFILE_WALL,
                            recording->options.monotonic};
}

/* Threads that have ended are dropped from the feed as others join it. */
void sampler_keep_ticking(const Recording *recording) {
    static Feed standing;
    process_lock(LOCK_STANDING_FEED);
    standing.settings = ticker_settings(recording);
    if (!subscription_here(&standing))
        subscribe_here(&standing, &(Sampler *){NULL});
    process_unlock(LOCK_STANDING_FEED);
}

Status sampler_start(Runtime *runtime, Recording *recording) {
    if (runtime->closed)
        return STATUS_STATE_CLOSING;
    if (recording->options.suspended && recording->facts.kind != PROFILE_WALL)
        return STATUS_BAD_OPTION;
    bool wants_unwinder = recording->options.native || vm_hides_collector_steps();
    Status status = wants_unwinder ? backtraces_open() : STATUS_OK;
    status = recording->options.native ? status : STATUS_OK;
    Feed *feed = status ? NULL : malloc(sizeof *feed);
    if (!feed)
        return status ? status : ENOMEM;
    *feed = (Feed){.settings = ticker_settings(recording),
                   .cadence.random = hash_word((uint64_t)clock_monotonic(), (uintptr_t)feed),
                   .cell = NO_ID};
    runtime->at_safe_point[MODULE_SAMPLER] = at_safe_point;
    runtime->on_wake = on_wake;
    Sampler *sampler;
    status = runtime_is_on(runtime, thread_self()) ? STATUS_OK : sampler_follow(runtime);
    if (!status && recording->options.suspended && !(feed->survey = survey_open(runtime)))
        status = ENOMEM;
    if (!status)
        status = subscribe_here(feed, &sampler);
    if (status) {
        free_feed(feed);
        return status;
    }
    feed->evidence = diagnosis_begin();
    recording->source = feed;
    recording->settle = settle;
    recording->on_restart = restart;
    recording->detach = detach;
    join(sampler, runtime, recording);
    return STATUS_OK;
}
