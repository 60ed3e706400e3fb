/* Random gaps between samples. Even gaps would keep meeting the same phase of a program's loop. */
#pragma once

#include "core/base/hash.h"

typedef struct {
    uint64_t random; /* any seed */
    int64_t drift;   /* the sum of (gap - interval) so far */
} Cadence;

/* Uniform from 0 up to `limit`. */
static inline int64_t cadence_draw(Cadence *cadence, int64_t limit) {
    return (int64_t)(hash_word(0, cadence->random++) % (uint64_t)limit);
}

/* Gaps vary by a whole interval, so a sample's phase does not depend on the previous one's. Each
 * gap also cancels part of the drift, which keeps the rate right in short runs. */
static inline int64_t cadence_next(Cadence *cadence, int64_t interval) {
    int64_t deviation = cadence_draw(cadence, interval) - interval / 2 - cadence->drift / 8;
    cadence->drift += deviation;
    return interval + deviation;
}
