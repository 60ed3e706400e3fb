/* Growth between two snapshots. Nothing here depends on addresses or ids, and garbage is left out.
 * Both snapshots need shortest paths and classes. Each function fills an empty vector, largest
 * first. */
#pragma once

#include "lheap/analysis/paths.h"

typedef struct {
    Span name; /* owned by one of the snapshots */
    int64_t count;
    int64_t bytes;
    int64_t external;
} ClassGrowth;

typedef VEC(ClassGrowth) ClassGrowths;

Status leaks_by_class(const Snapshot *base, const Snapshot *newer, ClassGrowths *rows);

typedef struct {
    ObjectIndex example; /* in the newer snapshot: its class and general path describe the row */
    int64_t count;       /* of that class; 0 for a table that only grew */
    int64_t bytes;       /* including what those objects hold */
    int64_t external;
    Site site;
} Leak;

typedef VEC(Leak) Leaks;

Status leaks_by_holder(const Snapshot *base, const Snapshot *newer, Leaks *rows);
