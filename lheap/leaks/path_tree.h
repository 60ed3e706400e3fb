/* A tree of general paths, such as BUS.listeners[*], shared by two snapshots. Every live object
 * counts at the node that its best path leads to, and a recursive structure folds into one. */
#pragma once

#include "lheap/analysis/describe.h"

enum { BASE, NEWER };

typedef struct {
    int64_t count;
    int64_t bytes; /* with the external ones */
    int64_t external;
} Amount;

static inline Amount amount_growth(const Amount amounts[2]) {
    return (Amount){amounts[NEWER].count - amounts[BASE].count,
                    amounts[NEWER].bytes - amounts[BASE].bytes,
                    amounts[NEWER].external - amounts[BASE].external};
}

typedef struct {
    uint32_t parent; /* a smaller id; the root's is NO_ID */
    uint32_t depth;
    uint64_t step;
    StringId owner_class; /* of the first object that led here */
    ObjectIndex latest_holder;
    int64_t holders[2]; /* how many objects lead here, by BASE and NEWER */
    Amount amounts[2];
} PathNode;

/* The objects of one class at one node. */
typedef struct {
    uint32_t node;
    StringId class_id;
    bool of_keys;        /* they are the string keys of the tables there */
    ObjectIndex example; /* in the newer snapshot, or NO_ID */
    Amount amounts[2];
    Site site; /* of most of the newer objects that have one */
    int64_t votes;
} Tally;

typedef struct {
    VEC(PathNode) nodes;
    VEC(Tally) tallies;
    Pool class_names;
    Map children;
    Map shortcuts;
    Map tally_ids;
} PathTree;

/* `side` is BASE or NEWER. A zeroed tree is empty. */
Status path_tree_add(PathTree *tree, const Snapshot *snapshot, int side);

/* Fills in the nodes' amounts, once both sides are added. */
void path_tree_finish(PathTree *tree);

void path_tree_free(PathTree *tree);
