/* Tells the time of suspended coroutines, which lies under SUSPENDED_NAME, from running time. */
#pragma once

#include "core/profile/profile.h"

static inline int64_t charges_sum(const Charges *charges, size_t metric) {
    return charges->running[metric] + charges->suspended[metric];
}

void charges_add(Charges *sum, const Charges *added, int sign);

/* Whether the profile has such stacks at all. */
bool profile_has_suspended(const Profile *profile);

/* For each node, whether it is SUSPENDED_NAME or lies under it. The caller frees it. */
bool *query_suspended_nodes(const Profile *profile);

typedef struct {
    Charges totals;
    Charges magnitudes; /* sums of absolute values */
    double rate;        /* profile_rate, of running time alone */
} TimeSplit;

Status query_time_split(const Profile *profile, TimeSplit *split);
