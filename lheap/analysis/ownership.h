/* Which owner each object belongs to. Needs the snapshot's shortest paths.
 *
 * An owner has its environments, its code, and its functions' stack slots. Any other object belongs
 * to an owner if, on every path to it, the last of those is that owner's. Otherwise it is
 * shared. */
#pragma once

#include "lheap/analysis/snapshot.h"

/* An owner is identified by the id of its name in the graph's `captions`. */
enum { SHARED = 0 };

/* Fills an empty vector, by object. */
Status ownership_compute(const Snapshot *snapshot, Ids *owners);

Span ownership_name(const Graph *graph, StringId owner);

/* Fills an empty vector, largest first. `retained` is the same as `bytes`. */
Status ownership_total(Snapshot *snapshot, GroupTotals *totals);
