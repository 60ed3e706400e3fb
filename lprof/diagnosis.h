/* Finds the reasons why a recording of time may be inaccurate, from what its samplers have seen and
 * from the process's resource usage. */
#pragma once

#include "lprof/feed.h"

/* Evidence starts to gather now, on the calling thread. */
Evidence diagnosis_begin(void);

/* Takes a copy of the feed's evidence, since ticks add to it. Locks the feed's samplers. */
Doubts diagnosis_make(const Feed *feed, Evidence evidence, int64_t elapsed);

/* The doubts that only say what a recording leaves out. */
#define WORK_ELSEWHERE (1U << DOUBT_WAITS | 1U << DOUBT_OTHER_THREADS | 1U << DOUBT_CHILDREN)
