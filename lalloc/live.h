/* The blocks that are being tracked, and the cell that each was charged to. Runs inside the
 * allocator: only pages for memory.
 *
 * An entry is one word: the address, with its upper half replaced by a short number, and the cell.
 */
#pragma once

#include "core/profile/tree.h"

/* A zeroed one is empty. */
typedef struct {
    VEC(uint64_t) slots; /* none, or a power of two; 0 is free */
    size_t count;
    unsigned shift;
    Ids regions; /* the upper halves of addresses */
} LiveBlocks;

/* Fails for lack of memory. */
bool live_add(LiveBlocks *live, const void *block, CellId cell);

/* Both give NO_ID for a block that is not tracked. */
CellId live_find(const LiveBlocks *live, const void *block);
CellId live_remove(LiveBlocks *live, const void *block);

void live_free(LiveBlocks *live);
