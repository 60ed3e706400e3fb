/* The dominator tree, made small enough to read. It needs every analysis.
 *
 * Objects of one class that are held in one way under one box share a box. An object that is like a
 * box above it joins that one, so a list or a tree is one box however deep it is. */
#pragma once

#include "lheap/analysis/describe.h"

typedef struct {
    uint64_t signature; /* of the way that its objects are held */
    StringId class_id;
    uint32_t parent;
    uint32_t depth;
    uint32_t example; /* the place of the member that retains most */
    bool is_chain;
    int64_t count;
    int64_t bytes;
    int64_t retained;
    int64_t external;
} Box;

typedef struct {
    const Snapshot *snapshot;
    VEC(Box) boxes; /* a parent comes before its children, and the first is the state's */
    Map box_ids;
    Ids box_of; /* by place */
} RetainedTree;

/* The tree is zeroed but for its snapshot. The caller frees it whether or not this succeeds. */
Status retained_tree_build(RetainedTree *tree);
void retained_tree_free(RetainedTree *tree);

static inline ObjectIndex box_example(const RetainedTree *tree, const Box *box) {
    return tree->snapshot->dominators.tree.items[box->example].object;
}

/* The last step of the best path to its objects; empty for the state. */
ShortString box_edge(const RetainedTree *tree, const Box *box);

/* Its one object's name, else their class. May be built in `scratch`. */
Span box_name(const RetainedTree *tree, const Box *box, ShortString *scratch);
