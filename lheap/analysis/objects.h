/* Queries about single objects. Both need the snapshot's shortest paths. */
#pragma once

#include "lheap/analysis/snapshot.h"

typedef struct {
    ObjectIndex object;
    int64_t weight;
} Ranked;

typedef VEC(Ranked) Ranking;

/* Negative to leave an object out. */
typedef int64_t (*Weigher)(const Snapshot *snapshot, ObjectIndex object);

/* A Weigher: the retained bytes, including external memory. */
int64_t weigh_retained(const Snapshot *snapshot, ObjectIndex object);

/* A Weigher: the unused bytes of a large table that is mostly empty. */
int64_t weigh_waste(const Snapshot *snapshot, ObjectIndex object);

/* Fills an empty vector with the `limit` heaviest objects of a class, or of all if it is empty. */
Status objects_rank(const Snapshot *snapshot, Span class_name, Weigher weigh, size_t limit,
                    Ranking *ranking);

/* The bytes of the object and all that it leads to by strong references. */
Status objects_reachable(const Snapshot *snapshot, ObjectIndex object, int64_t *bytes);
