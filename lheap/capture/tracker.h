/* Gives objects their serial numbers. While tracking is on, an object keeps the one that it had in
 * the snapshot before; a new object at the same address does not. */
#pragma once

#include "core/runtime/state/allocator_chain.h"
#include "core/runtime/state/runtime.h"
#include "lheap/capture/walk.h"

/* Allocates the tracker early. Its first use may come with a fork, whose pause should not
 * include malloc's housekeeping. */
void tracker_open(Runtime *runtime);

Status tracker_set(Runtime *runtime, bool on);

/* Numbers a finished walk's graph. May take over the walk's addresses. */
Status tracker_number(Runtime *runtime, Walk *walk);

/* Skips the numbers that a forked child might use. */
void tracker_skip(Runtime *runtime);
