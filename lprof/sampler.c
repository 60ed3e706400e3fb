#include "lprof/sampler.h"

#include "lprof/tick.h"

#include <errno.h>
#include <stdlib.h>

static Sampler *find_sampler(const Samplers *samplers, const ProfileFacts *facts) {
    Sampler *sampler = samplers->first;
    while (sampler &&
           (sampler->kind != facts->kind || sampler->interval != facts->interval ||
            !pthread_equal(sampler->thread, pthread_self()) || ticker_inherited(sampler->ticker)))
        sampler = sampler->next;
    return sampler;
}

static Status add_sampler(Runtime *runtime, Samplers *samplers, const ProfileFacts *facts) {
    Sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return ENOMEM;
    *sampler = (Sampler){.next = samplers->first,
                         .runtime = runtime,
                         .kind = facts->kind,
                         .interval = facts->interval,
                         .thread = pthread_self(),
                         .bounds = machine_stack()};
    Status status = ticker_open(facts->kind == PROFILE_WALL ? TICKER_WALL : TICKER_CPU,
                                facts->interval, tick_handle, sampler, &sampler->ticker);
    if (status)
        free(sampler);
    else
        samplers->first = sampler;
    return status;
}

static void remove_sampler(Samplers *samplers, Sampler *sampler) {
    Sampler **link = &samplers->first;
    while (*link != sampler)
        link = &(*link)->next;
    *link = sampler->next;
    ticker_close(sampler->ticker);
    VEC_FREE(&sampler->stack.functions);
    free(sampler);
}

static void detach(Recording *recording) {
    Sampler *sampler = recording->source;
    runtime_enter(recording->runtime);
    Recording **link = &sampler->recordings;
    while (*link != recording)
        link = &(*link)->next_of_source;
    *link = recording->next_of_source;
    if (!sampler->recordings)
        remove_sampler(recording->runtime->modules[MODULE_SAMPLER], sampler);
    runtime_leave(recording->runtime);
}

static Status attach(Runtime *runtime, Recording *recording) {
    Samplers *samplers = runtime_module(runtime, MODULE_SAMPLER, sizeof *samplers);
    if (!samplers)
        return ENOMEM;
    samplers->hook.ours = tick_hook;
    if (!find_sampler(samplers, &recording->facts)) {
        Status status = add_sampler(runtime, samplers, &recording->facts);
        if (status)
            return status;
    }
    Sampler *sampler = find_sampler(samplers, &recording->facts);
    TimerKind cpu_timer = ticker_uses_perf(sampler->ticker) ? TIMER_PERF : TIMER_KERNEL_TICK;
    recording->facts.timer = sampler->kind == PROFILE_WALL ? TIMER_MONOTONIC : cpu_timer;
    recording->detach = detach;
    recording->source = sampler;
    recording->next_of_source = sampler->recordings;
    recording->joined = ticker_now(sampler->ticker);
    sampler->recordings = recording;
    if (sampler->depth < recording->depth)
        sampler->depth = recording->depth;
    return STATUS_OK;
}

Status sampler_start(Runtime *runtime, Recording *recording) {
    if (runtime->closed)
        return STATUS_STATE_CLOSING;
    runtime_enter(runtime);
    Status status = attach(runtime, recording);
    if (!status)
        recording_begin(recording, runtime);
    runtime_leave(runtime);
    return status;
}
