/* The newest samples of a recording, in order. Adding is safe in a signal handler. */
#pragma once

#include "core/profile/profile.h"

enum { TIMELINE_CAPACITY = 1 << 18 };

typedef struct {
    VEC(Moment) ring;
    size_t oldest;
} Timeline;

static inline void timeline_add(Timeline *timeline, Moment moment) {
    timeline->ring.any.source = MEMORY_PAGES;
    if (timeline->ring.count == TIMELINE_CAPACITY) {
        timeline->ring.items[timeline->oldest] = moment;
        timeline->oldest = (timeline->oldest + 1) % TIMELINE_CAPACITY;
    } else {
        /* Without memory, the sample is still in the tree. */
        (void)VEC_PUSH(&timeline->ring, moment);
    }
}

static inline Moment timeline_at(const Timeline *timeline, size_t index) {
    return timeline->ring.items[(timeline->oldest + index) % TIMELINE_CAPACITY];
}

static inline void timeline_free(Timeline *timeline) {
    VEC_FREE(&timeline->ring);
    timeline->oldest = 0;
}
