/* The growth at each node of a path tree, and its gathering into rows.
 *
 * Growth is only ever poured from one node into another, so the sum over all nodes stays the heap's
 * growth. A node that keeps some is the head of a row. */
#pragma once

#include "lheap/leaks/census.h"

typedef struct {
    PathId joined;      /* the node whose row this one's objects belong to, or ROOT_PATH */
    PathId main_part;   /* the joined child that grew most, or ROOT_PATH */
    PathId heir;        /* the largest row below, or ROOT_PATH */
    int64_t gathered;   /* its growth with that of its parts, before it joined another */
    int64_t more_links; /* objects like its own, at the nodes that were poured into it */
    int64_t subtree[2]; /* the bytes here and below, first and last */
    bool is_data_tree;  /* its row stands for all its parent's keys that are data */
    bool is_crowd;      /* those keys are on one level */
} NodeAccount;

typedef struct {
    PathTree tree;
    Census first; /* with what has moved counted where it is now */
    Census last;
    size_t intervals;
    VEC(Amount) growth;        /* for each node, from the first snapshot to each later one */
    VEC(NodeAccount) accounts; /* by node */
    int64_t moved;
} Books;

/* `books` must be zeroed. `series` has at least two snapshots, oldest first, each with shortest
 * paths and classes. */
bool books_open(Books *books, Snapshot *const *series, size_t count);
void books_free(Books *books);

/* Pours part / whole of a node's growth. */
void books_pour(Books *books, PathId from, PathId to, int64_t part, int64_t whole);

/* Pours all of it, and its objects then belong to that row. */
void books_join(Books *books, PathId from, PathId to);

/* The head of the row that a node's objects belong to. */
PathId books_head(const Books *books, PathId node);

static inline Amount *books_history(const Books *books, PathId node) {
    return &books->growth.items[node * books->intervals];
}

/* Over the whole series, with what has been poured in and out. */
static inline Amount books_growth(const Books *books, PathId node) {
    return books_history(books, node)[books->intervals - 1];
}

/* The same for the node's own objects. */
static inline Amount books_own_growth(const Books *books, PathId node) {
    Amount growth = books->last.tallies.items[node].amount;
    amount_add(&growth, books->first.tallies.items[node].amount, -1);
    return growth;
}

static inline int64_t books_subtree_growth(const Books *books, PathId node) {
    return books->accounts.items[node].subtree[1] - books->accounts.items[node].subtree[0];
}

/* An object at the node in the last snapshot, or NO_ID. */
static inline ObjectIndex books_example(const Books *books, PathId node) {
    const Tally *tally = &books->last.tallies.items[node];
    return tally->amount.count ? tally->farthest : NO_ID;
}
