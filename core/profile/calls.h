/* Who calls whom, with recursion left out. These fill vectors as the queries of query.h do.
 *
 * Where a function is on a stack several times, its caller is that of its outermost call, and its
 * callee that of its innermost. So its callers add up to its total, and so do its callees and its
 * own amount. */
#pragma once

#include "core/profile/query.h"

typedef struct {
    bool
        is_inverted; /* the root's children are the innermost functions, and theirs their callers */
    bool is_folded;  /* no function is below itself; siblings come by size, either way */
    /* With both of those, and unless NULL, a flag for each function's id. The root's children are
     * then the callers of the functions marked. */
    const bool *callers_of;
} TreeShape;

/* The branches' `node` means something only in the plain shape. */
Status query_call_tree(const Profile *profile, size_t metric, TreeShape shape, Outline *outline);

typedef enum { CALLERS, CALLEES } Relatives;

/* Of the functions that `chosen` marks by id. A row has only a `total`. */
Status query_relatives(const Profile *profile, size_t metric, const bool *chosen,
                       Relatives relatives, Rows *rows);
