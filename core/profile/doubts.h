/* A "doubt" is a reason why a recording may be inaccurate. Each becomes a warning in the
 * profile. */
#pragma once

#include "core/profile/profile.h"

typedef enum {
    DOUBT_CUT_STACKS,
    DOUBT_SIGNAL_LOST,
    DOUBT_THREAD_REFUSED,
    DOUBT_PERF_CLOSED,
    DOUBT_CALIBRATION,
    DOUBT_COLLECTOR_UNSEEN,
    DOUBT_LOCKSTEP,
    DOUBT_UNKNOWN,
    DOUBT_WAITS,
    DOUBT_OTHER_THREADS,
    DOUBT_CHILDREN,
    DOUBT_UNCOUNTED_FRAMES,
    DOUBT_TOO_MANY_VALUES,
    DOUBT_TOO_MANY_KEYS,
    DOUBT_TOO_MANY_ZONES,
    DOUBT_DEEP_ZONES,
    DOUBT_LABELS_ELSEWHERE,
    DOUBT_OVERLAPPING_ZONES,
    DOUBT_COROUTINES_UNSEEN,
    DOUBT_COROUTINES_SHARED,
    DOUBT_WAITS_OVERFLOW,
    DOUBT_LINES_FROM_OUTSIDE,
    DOUBT_CALLS_FROM_OUTSIDE,
    DOUBT_COLLECTOR_FROM_OUTSIDE,
    DOUBT_LATE_SAMPLES,
    DOUBT_THREAD_GUESSED,
    DOUBT_LINES_FROM_HOOK,
    DOUBT_COLLECTOR_HIDDEN,
    DOUBT_STEPPED_CLOCK,
    DOUBT_COUNT,
} Doubt;

/* A set, with one bit for each Doubt. */
typedef unsigned Doubts;

static inline Doubts doubt_if(bool holds, Doubt doubt) {
    return holds ? 1U << doubt : 0;
}

/* Adds a warning for each doubt, including those that the profile's own tree shows. */
void doubts_put_warnings(Doubts doubts, Profile *profile);
