/* The verdict on a series of snapshots: what grew, what holds it, and where it was made. */
#pragma once

#include "lheap/leaks/books.h"

/* In bytes, with those outside Lua. growth = leaked + moved - freed. */
typedef struct {
    int64_t growth;
    int64_t leaked;  /* the sum of the rows */
    int64_t moved;   /* came to a path from another, or is lprof's own */
    int64_t freed;   /* left a path, for another or for good */
    int64_t garbage; /* the change in what waits for the collector; no part of the others */
} Balance;

enum { MOST_SITES = 3 };

typedef struct {
    Site site;    /* in the last snapshot's allocations */
    double share; /* of the row's growth whose site is known */
} SiteShare;

typedef struct {
    SiteShare own;
    SiteShare callers[MOST_SITES]; /* the lines in other files that led there */
    size_t caller_count;
} LeakOrigin;

/* References, other than the row's own path, that keep its objects alive. */
typedef struct {
    Step step;          /* one of them */
    ObjectIndex target; /* of that one */
    uint64_t general;   /* a digest of their path */
    int64_t references;
    uint32_t row;
} OtherHolder;

typedef struct {
    PathId head;
    PathId described; /* the node whose objects stand for most of the row's bytes */
    Span class_name;
    ObjectIndex example; /* one of those objects; the state for the VM's own growth */
    int64_t count;       /* of that class; 0 for an object that only grew */
    int64_t bytes;       /* with all that came along */
    int64_t external;
    bool is_steady; /* it grew in every interval */
    PathId
        vanished_at; /* where about as much of its class, or in its place, was lost, or ROOT_PATH */
    int64_t vanished;
    LeakOrigin origins[MOST_SITES]; /* largest first */
    size_t origin_count;
    size_t first_holder;
    size_t holder_count;
} Leak;

typedef struct {
    Books books;
    Balance balance;
    VEC(Leak) rows; /* steady ones first, then the largest */
    VEC(OtherHolder) holders;
    Ids row_of;        /* by node: the row that its objects belong to, or NO_ID */
    Ids visits;        /* by node; scratch space for writing a path */
    size_t steps_left; /* for long paths, so that many rows under one chain stay cheap */
} Verdict;

/* The prototype of a row's objects, if they are closures or coroutines; else NO_ID. */
static inline ObjectIndex leak_code(const Verdict *verdict, const Leak *leak) {
    const Books *books = &verdict->books;
    return books->accounts.items[leak->head].is_data_tree
               ? NO_ID
               : code_run_by(&books->last.snapshot->graph, books_example(books, leak->described));
}

/* A row's growth from the first snapshot to the one at `index`. */
static inline int64_t leak_trend(const Verdict *verdict, const Leak *leak, size_t index) {
    return index ? books_history(&verdict->books, leak->head)[index - 1].bytes : 0;
}
