/* Finds an older profile's functions and lines in a newer one, when the code has been edited or
 * moved between the two runs. */
#pragma once

#include "core/profile/edits.h"

typedef struct {
    const Profile *older;
    const Profile *newer;
    Edits edits;
    Ids partners;  /* by older function: the newer one, or NO_ID */
    Map older_ids; /* by profile_function_key */
    Map lines;     /* without an edit: by older function and line, the newer line */
} Matching;

/* It is zeroed but for its two profiles. The caller frees it whether or not this succeeds. */
Status matching_find(Matching *matching);
void matching_free(Matching *matching);

/* A copy of a run that uses the newer functions and line numbers wherever they match. The older
 * profile must be that run, or a sum that has it. */
Status matching_apply(const Matching *matching, const Profile *run, Profile **matched);
