/* The results of the C API. */
#pragma once

#include "embed/lprof.h"
#include "lheap/analysis/snapshot.h"

/* Takes over one of the two, even if it fails. */
Status result_new(Profile *profile, Snapshot *snapshot, lprof_Result **out);
