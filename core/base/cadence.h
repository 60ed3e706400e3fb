/* Random gaps between samples. Even gaps would keep meeting the same phase of a program's loop. */
#pragma once

#include "core/base/hash.h"

typedef struct {
    uint64_t random; /* any seed */
    int64_t drift;   /* the gaps so far, less as many intervals */
} Cadence;

/* Uniform from 0 up to `limit`. */
static inline int64_t cadence_draw(Cadence *cadence, int64_t limit) {
    return (int64_t)(hash_word(0, cadence->random++) % (uint64_t)limit);
}

/* Gaps vary by a whole interval, which leaves no trace of the last sample's phase. A slight pull
 * against the drift keeps the rate right in short runs too. */
static inline int64_t cadence_next(Cadence *cadence, int64_t interval) {
    int64_t deviation = cadence_draw(cadence, interval) - interval / 2 - cadence->drift / 8;
    cadence->drift += deviation;
    return interval + deviation;
}
