/* The results of the C API. */
#pragma once

#include "embed/lprof.h"
#include "lheap/analysis/snapshot.h"

/* Either a profile or a snapshot. */
struct lprof_Result {
    Profile *profile;
    Snapshot *snapshot;
    Bytes texts; /* the title and the warnings, each ending with a zero byte */
    VEC(const char *) warnings;
};

/* Takes ownership of whichever of `profile` and `snapshot` is not NULL, even if it fails. */
Status result_new(Profile *profile, Snapshot *snapshot, lprof_Result **out);

/* The rest record their failures for lprof_last_error. */

/* Sets the place for a result to NULL. Fails if there is none. */
Status result_clear(lprof_Result **out);

/* Fails if it is NULL. */
Status result_check(const lprof_Result *result);

/* Fails unless both are of one kind. `verb` says what was to be done with them. */
Status result_check_alike(const lprof_Result *first, const lprof_Result *second, const char *verb);
