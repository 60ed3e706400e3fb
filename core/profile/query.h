/* Views of a profile in one metric. Each fills an empty vector, which the caller frees whether or
 * not the query succeeds. Rows come largest first, and rows of zeros are left out. */
#pragma once

#include "core/profile/profile.h"

typedef struct {
    FunctionId function;
    uint32_t line;
    int64_t self;
    int64_t total;
} Row;

typedef VEC(Row) Rows;

/* `line` is where the function is defined. `total` counts recursion once. */
Status query_functions(const Profile *profile, size_t metric, Rows *rows);

/* A line's `self` includes the C functions and the collector that it called. */
Status query_lines(const Profile *profile, size_t metric, Rows *rows);

typedef struct {
    FunctionId function; /* NO_ID at the root */
    uint32_t parent;     /* an index into the outline */
    uint32_t depth;
    uint32_t size; /* of the subtree, this branch included */
    int64_t self;
    int64_t total;
} Branch;

/* A tree in preorder, so that a subtree is a run of branches. The root is always there. */
typedef VEC(Branch) Outline;

/* Inverted, the root's children are the innermost functions, and theirs are their callers. */
Status query_outline(const Profile *profile, size_t metric, bool inverted, Outline *outline);

/* For each node, the innermost Lua function's node on its stack, else ROOT. The caller frees it. */
NodeId *query_line_owners(const Profile *profile);
