/* Chooses the rows in which to show a tree that has more branches than there is room for. */
#pragma once

#include "core/profile/calls.h"

/* A chain of branches, each of which passes nearly all of its amount on to the next. */
typedef struct {
    uint32_t first; /* these two are indices into the outline */
    uint32_t last;
    uint32_t depth; /* in rows, from 1 */
} TreeRow;

typedef VEC(TreeRow) TreeRows;

typedef enum {
    TREE_FROM_CALLERS,
    TREE_INVERTED,
    TREE_OF_CALLERS, /* inverted, and its first level comes before all else */
} TreeKind;

/* Fills an empty vector with at most `limit` rows, in the outline's order. A tree that fits gets a
 * row for each branch. */
Status tree_rows_choose(const Outline *outline, TreeKind kind, size_t limit, TreeRows *rows);

static inline uint32_t tree_row_length(const Outline *outline, TreeRow row) {
    return outline->items[row.last].depth - outline->items[row.first].depth + 1;
}

/* How many branches are in none of the rows. */
size_t tree_rows_left_out(const Outline *outline, const TreeRows *rows);
