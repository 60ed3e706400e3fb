/* Which owner each object belongs to. Needs the snapshot's shortest paths.
 *
 * An owner has its environments, its code, and its functions' stack slots. Any other object is an
 * owner's if every path to it passes through that owner's last, and is otherwise shared. */
#pragma once

#include "lheap/analysis/snapshot.h"

/* An owner is known by the caption of its name. */
enum { SHARED = 0 };

/* Fills an empty vector, by object. */
Status ownership_compute(const Snapshot *snapshot, Ids *owners);

Span ownership_name(const Graph *graph, StringId owner);

/* Fills an empty vector, largest first. `retained` is the same as `bytes`. */
Status ownership_total(Snapshot *snapshot, GroupTotals *totals);
