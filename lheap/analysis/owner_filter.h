/* A snapshot of one owner's objects, with the same ids.
 *
 * Nothing of another owner's is in it. The keys and metatables that its objects share with others
 * are there as stubs of no size, so that fields and classes keep their names. */
#pragma once

#include "lheap/analysis/snapshot.h"

Status owner_filter_apply(Snapshot *whole, Span owner, Snapshot **filtered);
