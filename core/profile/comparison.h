/* The difference between the means of two sets of runs. Such a diff keeps its runs, so that any
 * part of it has a base to be measured against, and any of its amounts a margin. */
#pragma once

#include "core/profile/profile.h"

enum { MOST_RUNS_A_SIDE = 1000 };

#define RUN_COUNT_OBJECTION "a comparison takes 1 to 1000 runs a side"

static inline bool is_run_count(size_t count) {
    return count >= 1 && count <= MOST_RUNS_A_SIDE;
}

/* NEW minus BASE. All runs are of one kind, and each side has 1 to MOST_RUNS_A_SIDE. A run may be a
 * diff only if there is one a side. With `edited`, code that has moved is matched. Disturbed runs
 * are left out, with a warning. */
Status profile_compare(const Runs sides[SIDES], bool edited, Profile **result);

/* Why these runs cannot be compared, as a static sentence; else NULL. */
const char *comparison_objection(const Runs sides[SIDES]);

/* Makes a profile from another. */
typedef Status (*Derivation)(const Profile *profile, const void *context, Profile **result);

/* The same, but a diff that has its runs is compared again from what is derived from each. */
Status profile_derive_through_runs(const Profile *profile, Derivation derive, const void *context,
                                   Profile **result);

static inline bool profile_knows_base(const Profile *profile) {
    return profile->comparison.run_counts[BASE] > 0;
}
