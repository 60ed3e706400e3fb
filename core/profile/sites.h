/* Sites, which are lines of functions: the one that called for an allocation, and a tree of them.
 */
#pragma once

#include "core/profile/query.h"

typedef struct {
    FunctionId function;
    uint32_t line;
} Site;

/* Whether two sources are one file, or lie in one package's folder among Lua's installed modules.
 */
bool sites_share_library(Span a, Span b);

/* The nearest line outside the library that allocated. Its function is NO_ID if none is known. */
Site sites_caller(const Profile *profile, CellId cell);

/* A call tree whose innermost Lua frames are told apart by line too, for formats that have no other
 * place for the line. */
typedef struct {
    VEC(Site) sites;
    CallTree tree;   /* its functions are indices of sites */
    Ids cell_nodes;  /* by the profile's cell: its node, which has one cell, with line 0 */
    Outline outline; /* has every node that has any basic amount */
} SiteTree;

/* `sites` must be zeroed, and the caller frees it whether or not this succeeds. Stacks are cut to a
 * depth that recursive readers can take. */
Status sites_build(const Profile *profile, SiteTree *sites);
void sites_free(SiteTree *sites);

/* A node's own amount. */
int64_t sites_amount(const SiteTree *sites, NodeId node, size_t metric);
