/* Tells objects that only changed their path from objects that are new.
 *
 * A move needs evidence: the object has the same id in both snapshots, or its old path still
 * reaches it. Even then it explains no more than one path lost and the other gained, so a queue
 * that keeps feeding a list does not excuse the list. */
#pragma once

#include "lheap/leaks/census.h"

/* Changes the earlier tallies so that what has moved since counts where it is now, and adds those
 * bytes to `moved`. Both censuses must have caught up with the tree. */
bool moves_follow(PathTree *tree, Census *earlier, const Census *newest, int64_t *moved);
