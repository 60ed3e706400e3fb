/* The dominator tree over the edges that retain, and retained sizes. O(E log V), no recursion.
 *
 * An ephemeron's value counts as held by its key. Dropping the table would free it too, but a tree
 * allows only one parent, and DevTools also picks the key.
 *
 * A "place" is an object's position in depth-first order, from 1. */
#pragma once

#include "lheap/analysis/shortest_paths.h"
#include "lheap/model/groups.h"

typedef struct {
    ObjectIndex object;
    uint32_t dominator; /* a place; the state's is its own */
    uint64_t retained;
} Dominated;

typedef struct {
    VEC(Dominated) tree;   /* by place, from 1; a dominator comes before all that it dominates */
    Ids places;            /* by object; 0 for garbage */
    VEC(int64_t) external; /* retained, by place; empty if the graph has none */
} Dominators;

/* `shortest_paths` may be NULL if the graph has no ephemerons. */
Status dominators_compute(const Graph *graph, const ShortestPaths *shortest_paths,
                          Dominators *dominators);
void dominators_free(Dominators *dominators);

/* Garbage retains only itself. */
static inline int64_t retained_bytes(const Graph *graph, const Dominators *dominators,
                                     ObjectIndex object) {
    uint32_t place = dominators->places.items[object];
    return place ? (int64_t)dominators->tree.items[place].retained : object_bytes(graph, object);
}

static inline int64_t retained_external(const Graph *graph, const Dominators *dominators,
                                        ObjectIndex object) {
    uint32_t place = dominators->places.items[object];
    return place && dominators->external.count ? dominators->external.items[place]
                                               : object_external(graph, object);
}

/* NO_ID for the state and for garbage. */
static inline ObjectIndex dominator_of(const Dominators *dominators, ObjectIndex object) {
    uint32_t place = dominators->places.items[object];
    return place > 1 ? dominators->tree.items[dominators->tree.items[place].dominator].object
                     : NO_ID;
}

/* Fills an empty vector with the groups that have members, largest retained size first. */
Status dominators_total_groups(const Graph *graph, const Dominators *dominators,
                               const uint32_t *group_of, size_t group_count, GroupTotals *totals);
