/* One snapshot's objects, counted at the nodes of a path tree. Each counts once, at the node that
 * its best path leads to. Garbage is left out, unless it has outlived a full collection. */
#pragma once

#include "lheap/leaks/path_tree.h"

typedef struct {
    int64_t count;
    int64_t bytes; /* with the external ones */
    int64_t external;
} Amount;

static inline void amount_add(Amount *sum, Amount more, int sign) {
    sum->count += sign * more.count;
    sum->bytes += sign * more.bytes;
    sum->external += sign * more.external;
}

/* Rounded towards zero, and exact if `part` is `whole`. */
static inline int64_t share_of(int64_t value, int64_t part, int64_t whole) {
    return part == whole ? value : (int64_t)((double)value * (double)part / (double)whole);
}

static inline Amount amount_share(Amount amount, int64_t part, int64_t whole) {
    return (Amount){share_of(amount.count, part, whole), share_of(amount.bytes, part, whole),
                    share_of(amount.external, part, whole)};
}

/* An upvalue adds its bytes to its closure, and is not counted as an object. */
static inline Amount object_amount(const Graph *graph, ObjectIndex object) {
    int64_t external = graph->externals.count ? object_external(graph, object) : 0;
    return (Amount){object_type(graph, object) != TYPE_UPVALUE,
                    object_bytes(graph, object) + external, external};
}

typedef struct {
    Amount amount;
    int64_t holders; /* how many objects at the parent node lead here */
    ObjectIndex latest_holder;
    /* Objects here, by their distance from the roots. Meaningless if there are none. */
    ObjectIndex nearest;
    ObjectIndex middling; /* a quarter to a half of the way along */
    ObjectIndex next_middling;
    ObjectIndex farthest;
} Tally;

typedef struct {
    const Snapshot *snapshot;
    Ids node_of;                 /* by object; NO_ID if it is left out */
    VEC(Tally) tallies;          /* by node */
    VEC(Step) unreachable_steps; /* by object; empty if no unreachable object counts */
    int64_t garbage;             /* the bytes left out */
} Census;

/* The census must be zeroed. The snapshot needs shortest paths and classes. */
bool census_take(Census *census, PathTree *tree, const Snapshot *snapshot);

/* Adds empty tallies for the nodes that have been made since. */
bool census_catch_up(Census *census, const PathTree *tree);

void census_free(Census *census);

static inline bool census_counts(const Snapshot *snapshot, ObjectIndex object) {
    return snapshot->graph.collected || is_live(&snapshot->shortest_paths, object);
}

/* The reference by which an object is counted, with an upvalue stepped over. Its edge is NO_ID for
 * the state, and where a path among unreachable objects starts. */
Step census_step(const Census *census, ObjectIndex object);
