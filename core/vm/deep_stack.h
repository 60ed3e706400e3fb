/* Looks at both ends of a chain's frames, at a cost that does not depend on how many lie between.
 * Safe in a signal handler. */
#pragma once

#include "core/vm/threads.h"

/* The place in a chain where its outermost frames begin: a thread, and a frame of that thread. */
typedef struct {
    size_t thread;
    const void *call;
} ChainPlace;

/* Finds the innermost of the `count` outermost frames, without walking the rest. Returns false if
 * it meets `stop` on the way, which is where a walk from the other end has got to. */
bool vm_outermost_frames(const Chain *chain, size_t count, ChainPlace stop, ChainPlace *place);

/* A hash of the `inner` innermost and `outer` outermost functions and, with `by_line`, of the
 * innermost Lua function's position. No stack in the chain may be in the middle of a
 * reallocation. `counters` has room for `inner` words, and gets each frame's saved program counter,
 * innermost first. That of a C frame means nothing. */
uint64_t vm_stack_digest(const Chain *chain, size_t inner, size_t outer, bool by_line,
                         uintptr_t *counters);

/* How many frames lie inside `call`, or `limit` if it is not among that many. */
size_t vm_frames_inside(const Chain *chain, const void *call, size_t limit);
