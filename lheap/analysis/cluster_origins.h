/* Finds where most of each cluster's bytes are held, and where they were made. */
#pragma once

#include "lheap/analysis/describe.h"

typedef VEC(Site) ClusterSites;

/* `cluster_of` is by object, and the other two by cluster. Replaces the examples of the live
 * clusters, and fills `sites`, which is empty. */
Status cluster_origins_find(const Snapshot *snapshot, const uint32_t *cluster_of, Ids *examples,
                            ClusterSites *sites);
