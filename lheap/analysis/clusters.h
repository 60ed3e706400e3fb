/* Groups objects that are alike and are held alike, and says which groups refer to which.
 *
 * Instances of a class are one cluster, and so are the closures of a prototype. A plain table joins
 * the tables that have its keys and its retainers. Comparing only the retainers that are nearer the
 * roots lets back-pointers, lists and trees fold too. */
#pragma once

#include "lheap/analysis/cluster_origins.h"
#include "lheap/analysis/paths.h"

/* The cluster of the state itself. */
enum { ROOT_CLUSTER = 0 };

typedef struct {
    uint32_t held;
    uint32_t holder;
    Step example;
    int64_t references;
} Retention;

typedef struct {
    GroupTotals totals;        /* largest first */
    Ids examples;              /* by cluster: a member at the path of most of its bytes */
    ClusterSites sites;        /* by cluster: where most of its bytes were made, if that is known */
    VEC(Retention) retentions; /* by `held`, then the most references first */
    Ids first_retentions;      /* by cluster, and one more for the end */

    /* By cluster: its largest retention from a cluster that is nearer the roots, so that following
     * these always ends at ROOT_CLUSTER. The holder is NO_ID for that one, and for garbage. */
    VEC(Retention) leads;
} Clusters;

/* Needs all analyses. `clusters` must be zeroed, and the caller frees it whether or not this
 * succeeds. */
Status clusters_compute(const Snapshot *snapshot, Clusters *clusters);
void clusters_free(Clusters *clusters);

/* These append to `text`. */
Status cluster_name(const Snapshot *snapshot, const Clusters *clusters, uint32_t cluster,
                    Bytes *text);
Status retention_holder(const Snapshot *snapshot, const Clusters *clusters,
                        const Retention *retention, Bytes *text);

static inline ShortString retention_field(const Snapshot *snapshot, const Retention *retention) {
    return describe_edge(snapshot, retention->example.from, retention->example.edge, true);
}
