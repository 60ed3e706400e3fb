/* Samples the time of a live subject's threads, from outside. The process is never stopped. */
#pragma once

#include "attach/ledger.h"
#include "attach/subject.h"

typedef struct {
    int64_t interval;
    size_t depth;
    bool with_waits;  /* the wall clock is wanted too */
    bool from_launch; /* the process's cpu time so far belongs to the recording */
} SamplerOptions;

typedef struct OutsideSampler OutsideSampler;

/* NULL for lack of memory. */
OutsideSampler *outside_sampler_new(Subject *subject, SamplerOptions options);
void outside_sampler_free(OutsideSampler *sampler);

/* The monotonic time at which the next step is due. */
int64_t outside_sampler_due(const OutsideSampler *sampler);

/* Samples each thread once. Returns false once the process has ended. */
bool outside_sampler_step(OutsideSampler *sampler);

/* Charges the time so far, and names the functions, for the profiles that are about to be taken. */
void outside_sampler_settle(OutsideSampler *sampler);

Status outside_sampler_profile(const OutsideSampler *sampler, ForeignState *state, Clock clock,
                               Profile **profile);

/* The next profiles begin now. */
void outside_sampler_restart(OutsideSampler *sampler);
