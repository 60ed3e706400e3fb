/* Queries about single objects. They need every analysis of the snapshot. */
#pragma once

#include "lheap/analysis/snapshot.h"

typedef struct {
    ObjectIndex object;
    int64_t weight;
} Ranked;

typedef VEC(Ranked) Ranking;

/* Gathers the `limit` heaviest of what is offered, in room for twice as many. `to_beat` starts at
 * -1. Returns false for lack of memory. */
bool ranking_offer(Ranking *ranking, size_t limit, int64_t *to_beat, Ranked ranked);
void ranking_finish(Ranking *ranking, size_t limit);

/* Negative to leave an object out. */
typedef int64_t (*Weigher)(const Snapshot *snapshot, ObjectIndex object);

/* A Weigher: the retained bytes, including external memory. */
int64_t weigh_retained(const Snapshot *snapshot, ObjectIndex object);

/* A Weigher: the unused bytes of a large table that is mostly empty. */
int64_t weigh_waste(const Snapshot *snapshot, ObjectIndex object);

/* Fills an empty vector with the `limit` heaviest objects of a class, or of all if it is empty. */
Status objects_rank(const Snapshot *snapshot, Span class_name, Weigher weigh, size_t limit,
                    Ranking *ranking);

/* Fills an empty vector, by the id of a class, with its object that retains most. */
Status objects_largest_by_class(const Snapshot *snapshot, Ranking *largest);

/* The bytes of the object and all that it leads to by strong references. */
Status objects_reachable(const Snapshot *snapshot, ObjectIndex object, int64_t *bytes);
