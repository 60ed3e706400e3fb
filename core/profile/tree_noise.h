/* The margins of a tree's branches, in a diff of several runs. */
#pragma once

#include "core/profile/query.h"

/* Makes the same kind of tree from a diff and from each of its runs. */
typedef struct {
    Status (*run)(const Profile *profile, const void *context, Outline *outline);
    const void *context;
} TreeQuery;

typedef struct {
    uint32_t branch; /* its index in the diff's outline */
    int64_t self;
    int64_t total;
} BranchMargins;

typedef VEC(BranchMargins) TreeMargins;

/* Fills in the margins of the branches listed. `outline` is what the query made of `profile`.
 * Without several runs, every margin is 0. */
Status tree_noise_measure(const Profile *profile, TreeQuery query, const Outline *outline,
                          TreeMargins *margins);
