/* A call tree whose innermost Lua frames are told apart by line too, for formats that have no other
 * place for the line. */
#pragma once

#include "core/profile/query.h"

typedef struct {
    FunctionId function;
    uint32_t line;
} Site;

typedef struct {
    VEC(Site) sites;
    CallTree tree;   /* its functions are indices of sites */
    Ids cell_nodes;  /* by the profile's cell: its node, which has one cell, with line 0 */
    Outline outline; /* has every node that has any amount */
} SiteTree;

/* `sites` must be zeroed, and the caller frees it whether or not this succeeds. Stacks are cut to a
 * depth that recursive readers can take. */
Status sites_build(const Profile *profile, SiteTree *sites);
void sites_free(SiteTree *sites);

/* A node's own amount. */
int64_t sites_amount(const SiteTree *sites, NodeId node, size_t metric);
