/* Growth by class between two snapshots, which need shortest paths and classes. */
#pragma once

#include "lheap/analysis/snapshot.h"

typedef struct {
    Span name; /* owned by one of the snapshots */
    int64_t count;
    int64_t bytes;
    int64_t external;
} ClassGrowth;

typedef VEC(ClassGrowth) ClassGrowths;

/* Fills an empty vector, largest first. */
Status class_growth_find(const Snapshot *base, const Snapshot *newer, ClassGrowths *rows);
