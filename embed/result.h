/* The results of the C API. */
#pragma once

#include "embed/lprof.h"
#include "lheap/analysis/snapshot.h"

/* Takes ownership of whichever of `profile` and `snapshot` is not NULL, even if it fails. */
Status result_new(Profile *profile, Snapshot *snapshot, lprof_Result **out);
