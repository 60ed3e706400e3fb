/* A tree of general paths, such as BUS.listeners[*], shared by two snapshots. Every live object
 * counts at the place that its best route leads to, and a recursive structure folds into one. */
#pragma once

#include "lheap/describe.h"

enum { BASE, NEWER };

typedef struct {
    uint32_t parent; /* a smaller id; the root's is NO_ID */
    uint32_t depth;
    uint64_t step;
    StringId owner_class; /* of the first object that led here */
    int64_t counts[2];    /* by BASE and NEWER */
    int64_t bytes[2];
} Place;

/* The objects of one class at one place. */
typedef struct {
    uint32_t place;
    ObjectIndex example; /* in the newer snapshot, or NO_ID */
    int64_t count_growth;
    int64_t byte_growth;
} Tally;

typedef struct {
    VEC(Place) places;
    VEC(Tally) tallies;
    Pool class_names;
    Map children;
    Map shortcuts;
    Map tally_ids;
} Places;

/* `side` is BASE or NEWER. A zeroed Places is empty. */
Status places_add(Places *places, const Snapshot *snapshot, int side);
void places_free(Places *places);
