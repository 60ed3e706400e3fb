/* Finds where most of each cluster's bytes are held, and where they were made. */
#pragma once

#include "lheap/analysis/clusters.h"

/* `cluster_of` is by object. Replaces the examples of the live clusters, and fills the sites. */
Status cluster_origins_find(const Snapshot *snapshot, const uint32_t *cluster_of,
                            Clusters *clusters);
