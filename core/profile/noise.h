/* How much of a change between two sets of runs may be chance.
 *
 * A margin is half the width of the 95% interval for the difference of the two means, by Student's
 * t with a pooled variance. Unchanged code is within it 19 times in 20. */
#pragma once

#include "core/profile/profile.h"

/* What the runs of one side have measured of one amount. Zeroed, it has seen none. */
typedef struct {
    double count;
    double mean;
    double squares; /* of the distances from the mean */
} Spread;

void spread_add(Spread *spread, int64_t amount);

/* A run that added nothing to its side's spread measured 0. It is rounded up, so it is 0 only if no
 * runs varied. */
int64_t noise_margin(const Spread spreads[SIDES], const uint32_t run_counts[SIDES]);

static inline bool is_within_noise(int64_t change, int64_t margin) {
    return change && llabs(change) <= margin;
}

/* Whether a diff has enough runs for margins. */
static inline bool profile_has_margins(const Profile *profile) {
    return profile->comparison.run_counts[BASE] + profile->comparison.run_counts[NEW] > SIDES;
}

/* The margins of a table's amounts. Each has a key that is the same in every run. */
typedef struct {
    const Comparison *comparison;
    int side; /* of the run that is being listed */
    Map places;
    VEC(Spread) spreads; /* one for each side, from a key's place */
    Status status;
} Noise;

/* Calls noise_add for each amount of the table, as that run has it. */
typedef Status (*AmountLister)(const Profile *run, const void *context, Noise *noise);

void noise_add(Noise *noise, uint64_t key, int64_t amount);

/* Lists each of a diff's runs, if it has several. The caller frees `noise` whether or not this
 * succeeds. */
Status noise_measure(const Profile *profile, AmountLister list, const void *context, Noise *noise);
void noise_free(Noise *noise);

/* Whether there were runs to measure. If not, every margin is 0. */
static inline bool noise_is_known(const Noise *noise) {
    return noise->comparison != NULL;
}

int64_t noise_margin_of(const Noise *noise, uint64_t key);
