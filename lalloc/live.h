/* The blocks that are being tracked, and the cell that each was charged to. Runs inside the
 * allocator: only pages for memory.
 *
 * An entry is one word: the address, with its upper half replaced by a short number, and the cell.
 */
#pragma once

#include "core/base/hints.h"
#include "core/profile/tree.h"

enum { LIVE_CELL_BITS = 24, LIVE_OFFSET_BITS = 29 };

/* A zeroed one is empty. */
typedef struct {
    VEC(uint64_t) slots; /* none, or a power of two; 0 is free */
    size_t room;         /* how many more entries they may take */
    unsigned shift;
    Ids regions;             /* the upper halves of addresses */
    uintptr_t latest_region; /* plus one, so that zero matches nothing */
    uint64_t latest_prefix;  /* of that region's keys */
} LiveBlocks;

/* Makes the block's region the latest, and says whether it is known. */
bool live_enter_region(LiveBlocks *live, const void *block);

/* The same, but adds the region, and room for an entry. Fails for lack of memory. */
bool live_make_room(LiveBlocks *live, const void *block);

static inline bool live_is_latest_region(const LiveBlocks *live, const void *block) {
    return ((uintptr_t)block >> 32) + 1 == live->latest_region;
}

/* For a block in the latest region. */
static inline uint64_t live_key(const LiveBlocks *live, const void *block) {
    return live->latest_prefix | (uint32_t)(uintptr_t)block >> 3;
}

/* Blocks in the same kilobyte get nearby slots, one for each 16 bytes, since they tend to be
 * allocated and freed together. A key counts in units of 8 bytes. */
static inline size_t live_home(const LiveBlocks *live, uint64_t key) {
    return (key / (1024 / 8) * 0x9E3779B97F4A7C15U >> live->shift) ^ key / (16 / 8) % (1024 / 16);
}

/* The slot that has the key, or else the free one that it would get. */
static inline size_t live_slot(const LiveBlocks *live, uint64_t key) {
    size_t at = live_home(live, key);
    while (live->slots.items[at] && live->slots.items[at] >> LIVE_CELL_BITS != key)
        at = (at + 1) & (live->slots.count - 1);
    return at;
}

static inline CellId live_cell(uint64_t entry) {
    return entry ? (CellId)(entry & ((1 << LIVE_CELL_BITS) - 1)) : NO_ID;
}

/* Fails for lack of memory. */
ALWAYS_INLINE bool live_add(LiveBlocks *live, const void *block, CellId cell) {
    if (UNLIKELY(!live->room || !live_is_latest_region(live, block)) &&
        !live_make_room(live, block))
        return false;
    uint64_t key = live_key(live, block);
    uint64_t *slot = &live->slots.items[live_slot(live, key)];
    live->room -= !*slot;
    *slot = key << LIVE_CELL_BITS | cell;
    return true;
}

/* This and the next give NO_ID for a block that is not tracked. */
CellId live_find(LiveBlocks *live, const void *block);

/* Later entries move back into the gap, so that a long run leaves no tombstones. */
ALWAYS_INLINE CellId live_remove(LiveBlocks *live, const void *block) {
    if (UNLIKELY(!live_is_latest_region(live, block)) && !live_enter_region(live, block))
        return NO_ID;
    const LiveBlocks table = *live; /* a copy, which the stores below cannot change */
    uint64_t *slots = table.slots.items;
    size_t mask = table.slots.count - 1;
    size_t gap = live_slot(&table, live_key(&table, block));
    CellId cell = live_cell(slots[gap]);
    if (cell == NO_ID)
        return NO_ID;
    for (size_t at = (gap + 1) & mask; slots[at]; at = (at + 1) & mask) {
        size_t home = live_home(&table, slots[at] >> LIVE_CELL_BITS);
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    }
    slots[gap] = 0;
    live->room++;
    return cell;
}

void live_free(LiveBlocks *live);
