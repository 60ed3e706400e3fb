/* Where the walkers' reads lead when they read another process. Its memory may hold anything, so
 * each walk has limits, and is cut short when it passes one. */
#pragma once

#include "core/os/target_mirror.h"

typedef struct {
    size_t reads;
    size_t faults;       /* how many reads may fail; they give zeros */
    size_t longest_span; /* longer texts are cut */
} WalkLimits;

/* Enough for any path or name. */
enum { ORDINARY_SPAN = 4200 };

#pragma GCC visibility push(hidden)
extern Mirror *foreign_mirror;
#pragma GCC visibility pop

/* Runs a walk over a mirror. Returns false if it was cut short, which leaves it by longjmp: so the
 * caller must own whatever the walk allocates. */
bool foreign_walk(Mirror *mirror, WalkLimits limits, void (*walk)(void *context), void *context);

/* For a walk that is under way: replaces what is left of its limits. */
void foreign_set_limits(WalkLimits limits);

/* For up to a word. */
const void *foreign_locate(const void *address, size_t size);

/* Empty if it cannot be read, which is no fault: a core file lacks a program's constants. */
Span foreign_span(const void *address, size_t size);
