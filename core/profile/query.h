/* Views of a profile in one metric. Each fills an empty vector, which the caller frees whether or
 * not the query succeeds. Rows come largest first, and rows of zeros are left out. */
#pragma once

#include "core/profile/profile.h"

typedef struct {
    FunctionId function;
    uint32_t line;
    int64_t self;
    int64_t total;
    int64_t ranks[2]; /* scratch space for sorting */
} Row;

typedef VEC(Row) Rows;

typedef enum { BY_SELF, BY_TOTAL } RowOrder;

/* Drops the rows of zeros too. `by_size` ranks a loss in a diff as it would such a gain. */
void rows_sort(Rows *rows, RowOrder order, bool by_size);

/* `line` is where the function is defined. `total` counts recursion once. */
Status query_functions(const Profile *profile, size_t metric, Rows *rows);

/* A line's `self` includes the C functions and the collector that it called. */
Status query_lines(const Profile *profile, size_t metric, Rows *rows);

typedef struct {
    FunctionId function; /* NO_ID at the root */
    NodeId node;         /* of the tree that was outlined */
    uint32_t parent;     /* an index into the outline */
    uint32_t depth;
    uint32_t size;     /* of the subtree, this branch included */
    bool is_recursive; /* calls of it that lay further down are folded into it */
    int64_t self;
    int64_t total;
} Branch;

/* A tree in preorder, so that a subtree is a run of branches. The root is always there. */
typedef VEC(Branch) Outline;

Status query_outline(const Profile *profile, size_t metric, Outline *outline);

/* The same for any tree. ANY_METRIC stands for the sum of the basic ones. */
enum { ANY_METRIC = MAX_METRICS };
Status query_outline_of_tree(const CallTree *tree, size_t metric, Outline *outline);

/* The same, but a loss in a diff ranks as such a gain would. */
Status query_outline_by_size(const CallTree *tree, size_t metric, Outline *outline);

/* For nested output: how many subtrees end with a branch. */
static inline size_t outline_closed_after(const Outline *outline, size_t index) {
    return outline->items[index].depth + 1 -
           (index + 1 < outline->count ? outline->items[index + 1].depth : 0);
}

typedef struct {
    Span name;
    int64_t self;
} BreakdownRow;

typedef VEC(BreakdownRow) BreakdownRows;

/* So that a diff has its largest changes first, whichever way they go. */
void breakdown_sort_by_size(BreakdownRows *rows);

Status query_types(const Profile *profile, size_t metric, BreakdownRows *rows);
Status query_owners(const Profile *profile, size_t metric, BreakdownRows *rows);

/* The value of a label for the samples that lack its key. */
#define NO_LABEL_NAME "(none)"

/* For each node its function's owner, else its caller's, else NO_ID. The caller frees it. */
StringId *query_node_owners(const Profile *profile);

/* Longest first. */
Status query_host_frames(const Profile *profile, HostFrameSeries *host_frames);

enum { PERCENTILE_COUNT = 5 };

/* The median, 90%, 99%, 99.9% and the most, over the latest unbroken run of host frames. */
typedef struct {
    int64_t host_frames;
    int64_t duration[PERCENTILE_COUNT];
    int64_t gc_time[PERCENTILE_COUNT];
    int64_t allocated[PERCENTILE_COUNT];
    const char *caveat; /* a sentence to show with them, or "" */
} Percentiles;

Status query_percentiles(const Profile *profile, Percentiles *percentiles);

/* For each node, the innermost Lua function's node on its stack, else ROOT. The caller frees it. */
NodeId *query_line_owners(const Profile *profile);
