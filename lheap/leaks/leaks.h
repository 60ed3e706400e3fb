/* Judges a series of snapshots. */
#pragma once

#include "lheap/leaks/verdict.h"

/* The verdict must be zeroed, and is freed whether or not this succeeds. `series` has at least two
 * snapshots, oldest first, each with shortest paths and classes. */
Status leaks_judge(Verdict *verdict, Snapshot *const *series, size_t count);
void leaks_free(Verdict *verdict);
