/* A thread that the state has left keeps its sampler, whose ticks are ignored. Starting a new timer
 * at each move would never sample a job that is shorter than the interval. */
#include "lprof/sampler.h"

#include "core/os/clock.h"
#include "lprof/tick.h"

#include <errno.h>
#include <stdlib.h>

static Samplers *samplers_of(Runtime *runtime) {
    return runtime_module(runtime, MODULE_SAMPLER, sizeof(Samplers));
}

static bool is_needed(const Sampler *sampler, const Recording *leaving) {
    for (const Recording *each = sampler->runtime->recordings; each; each = each->next) {
        if (each != leaving && sampler_feeds(sampler, each))
            return true;
    }
    return false;
}

static void remove_sampler(Sampler **link) {
    Sampler *sampler = *link;
    *link = sampler->next;
    ticker_close(sampler->ticker);
    VEC_FREE(&sampler->stack.functions);
    VEC_FREE(&sampler->lua_stack.functions);
    backtrace_free(&sampler->backtrace);
    free(sampler);
}

static void remove_idle_samplers(Samplers *samplers, const Recording *leaving) {
    for (Sampler **link = &samplers->first; *link;) {
        if (is_needed(*link, leaving) && !ticker_inherited((*link)->ticker) &&
            machine_thread_exists((*link)->thread))
            link = &(*link)->next;
        else
            remove_sampler(link);
    }
}

static Status add_sampler(Runtime *runtime, Samplers *samplers, const Recording *recording) {
    Sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return ENOMEM;
    remove_idle_samplers(samplers, NULL);
    *sampler = (Sampler){.next = samplers->first,
                         .runtime = runtime,
                         .kind = recording->facts.kind,
                         .interval = recording->facts.interval,
                         .native = recording->native,
                         .process = recording->process,
                         .thread = samplers->thread,
                         .bounds = machine_stack()};
    Status status = ticker_open(sampler->kind == PROFILE_WALL ? TICKER_WALL : TICKER_CPU,
                                sampler->interval, tick_handle, sampler, &sampler->ticker);
    if (status)
        free(sampler);
    else
        samplers->first = sampler;
    return status;
}

static Status feed_here(Runtime *runtime, Samplers *samplers, Recording *recording) {
    Sampler *sampler = samplers->first;
    while (sampler && !(sampler->thread == samplers->thread && sampler_feeds(sampler, recording)))
        sampler = sampler->next;
    Status status = sampler ? STATUS_OK : add_sampler(runtime, samplers, recording);
    if (status)
        return status;
    sampler = sampler ? sampler : samplers->first;
    TimerKind cpu_timer = ticker_uses_perf(sampler->ticker) ? TIMER_PERF : TIMER_KERNEL_TICK;
    recording->facts.timer = sampler->kind == PROFILE_WALL ? TIMER_MONOTONIC : cpu_timer;
    sampler->depth = sampler->depth > recording->depth ? sampler->depth : recording->depth;
    return STATUS_OK;
}

/* The caller holds the guard. */
static Status move_here(Runtime *runtime, Samplers *samplers) {
    pid_t thread = gettid();
    if (samplers->thread == thread)
        return STATUS_OK;
    samplers->thread = thread;
    Status status = STATUS_OK;
    for (Recording *each = runtime->recordings; each && !status; each = each->next) {
        if (each->facts.kind != PROFILE_ALLOC && each->process == getpid())
            status = feed_here(runtime, samplers, each);
    }
    samplers->thread = status ? 0 : thread;
    return status;
}

static void detach(Recording *recording) {
    runtime_enter(recording->runtime);
    remove_idle_samplers(samplers_of(recording->runtime), recording);
    runtime_leave(recording->runtime);
}

Status sampler_follow(Runtime *runtime) {
    Samplers *samplers = runtime->modules[MODULE_SAMPLER];
    runtime_claim(runtime);
    runtime_enter(runtime);
    Status status = samplers ? move_here(runtime, samplers) : STATUS_OK;
    runtime_leave(runtime);
    return status;
}

Status sampler_start(Runtime *runtime, Recording *recording) {
    Samplers *samplers = samplers_of(runtime);
    if (!samplers)
        return runtime->closed ? STATUS_STATE_CLOSING : ENOMEM;
    Status status = recording->native ? unwind_rules_open() : STATUS_OK;
    runtime->at_safe_point[MODULE_SAMPLER] = tick_settle;
    recording->detach = detach;
    recording->process = getpid();
    recording->joined = clock_monotonic();
    runtime_enter(runtime);
    if (!status)
        status = move_here(runtime, samplers);
    if (!status)
        status = feed_here(runtime, samplers, recording);
    runtime_leave(runtime);
    if (!status)
        recording_begin(recording, runtime);
    return status;
}
