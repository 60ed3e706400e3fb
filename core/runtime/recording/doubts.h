/* The reasons to doubt a recording, and the warnings that they become. */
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
    DOUBT_COUNT,
} Doubt;

/* A bit for each. */
typedef unsigned Doubts;

static inline Doubts doubt_if(bool holds, Doubt doubt) {
    return holds ? 1U << doubt : 0;
}

/* Warns of these, and of what the profile's own tree shows. */
void doubts_put_warnings(Doubts doubts, Profile *profile);
