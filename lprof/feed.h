/* A "feed" is what the samplers keep for one recording. Charging is safe in a signal handler, and
 * needs the runtime's guard. */
#pragma once

#include "core/base/cadence.h"
#include "core/os/ticker.h"
#include "core/os/usage.h"
#include "core/runtime/code/stack.h"
#include "core/runtime/recording/recording.h"
#include "lprof/survey.h"

typedef struct Sampler Sampler;

/* Since the recording began or was rotated. */
typedef struct {
    ThreadId thread;
    Usage usage_before;
    int64_t sampled_cpu_before;
    int64_t time;
    int64_t time_running; /* of samples that found no wait */
    int64_t time_without_signal;
    int64_t time_at_kernel_ticks; /* sampled at kernel ticks, or unseen because none came */
    int64_t kernel_ticks;
    int64_t time_at_late_ticks;
    Doubts doubts;
} Evidence;

/* The time that the ticker had not handed out when a profile was last asked for. */
typedef struct {
    int64_t time_with_it; /* what Evidence.time will be once a tick has done so, or 0 */
    bool in_place;        /* the last tick had found this state */
} Remainder;

typedef struct {
    TickerSettings settings;
    VEC(Sampler *) samplers; /* one on each thread that the state has been on */

    /* The sampler that the recording began on. Its time before `joined` is not the recording's. */
    const Sampler *first_sampler;
    int64_t joined;

    /* A sampler ticks at the shortest interval of its recordings. One with a longer interval adds
     * time up in `owed`, and takes a sample once that reaches `due`. */
    Cadence cadence;
    int64_t owed;
    int64_t due;

    CellId cell; /* where the last tick found the state, or NO_ID */
    bool in_collector;
    int64_t heap_bytes; /* for the timeline: as a tick last saw it, or 0 */
    Evidence evidence;
    Remainder remainder;
    Survey *survey; /* NULL unless it charges suspended coroutines */
} Feed;

/* NULL for a recording of allocations, and for one that is stopping. */
static inline Feed *feed_of(const Recording *recording) {
    return recording->facts.kind == PROFILE_ALLOC ? NULL : recording->source;
}

/* Notes the stack at which a tick found the state. `stack` is NULL for lack of memory. */
void feed_visit(Recording *recording, const Stack *stack, LabelsId labels);

/* Notes that a tick could not read the state's stack. */
void feed_visit_unknown(Recording *recording);

/* Charges time to the stack last noted, once a sample is due. `interval` is the sampler's. */
void feed_pay(Recording *recording, int64_t time, int64_t interval);

/* Charges time to (unknown). */
void feed_pay_unknown(Recording *recording, int64_t time);
