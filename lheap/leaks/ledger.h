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
} NodeAccount;

typedef struct {
    PathTree tree;
    Census first; /* with what has moved counted where it is now */
    Census last;
    size_t intervals;
    VEC(Amount) growth;        /* for each node, from the first snapshot to each later one */
    VEC(NodeAccount) accounts; /* by node */
    int64_t moved;
} Ledger;

/* The ledger must be zeroed. `series` has at least two snapshots, oldest first, each with shortest
 * paths and classes. */
bool ledger_open(Ledger *ledger, Snapshot *const *series, size_t count);
void ledger_free(Ledger *ledger);

/* Pours part / whole of a node's growth. */
void ledger_pour(Ledger *ledger, PathId from, PathId to, int64_t part, int64_t whole);

/* Pours all of it, and its objects then belong to that row. */
void ledger_join(Ledger *ledger, PathId from, PathId to);

/* The head of the row that a node's objects belong to. */
PathId ledger_head(const Ledger *ledger, PathId node);

static inline Amount *ledger_history(const Ledger *ledger, PathId node) {
    return &ledger->growth.items[node * ledger->intervals];
}

/* Over the whole series, with what has been poured in and out. */
static inline Amount ledger_growth(const Ledger *ledger, PathId node) {
    return ledger_history(ledger, node)[ledger->intervals - 1];
}

/* The same for the node's own objects. */
static inline Amount ledger_own_growth(const Ledger *ledger, PathId node) {
    Amount growth = ledger->last.tallies.items[node].amount;
    amount_add(&growth, ledger->first.tallies.items[node].amount, -1);
    return growth;
}

static inline int64_t ledger_subtree_growth(const Ledger *ledger, PathId node) {
    return ledger->accounts.items[node].subtree[1] - ledger->accounts.items[node].subtree[0];
}

/* An object at the node in the last snapshot, or NO_ID. */
static inline ObjectIndex ledger_example(const Ledger *ledger, PathId node) {
    const Tally *tally = &ledger->last.tallies.items[node];
    return tally->amount.count ? tally->farthest : NO_ID;
}
