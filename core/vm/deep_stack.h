/* Looks at both ends of a chain's frames, at a cost that does not depend on how many lie between.
 * Safe in a signal handler. */
#pragma once

#include "core/vm/threads.h"

/* A place in a chain: a thread's index, and a frame of that thread. */
typedef struct {
    size_t thread;
    const void *call;
} ChainPlace;

/* Finds the innermost of the `count` outermost frames, without walking the rest. Returns false if
 * it meets `stop` on the way, which is where a walk from the other end has got to. */
bool vm_outermost_frames(const Chain *chain, size_t count, ChainPlace stop, ChainPlace *place);
