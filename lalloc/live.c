#include "lalloc/live.h"

#include <errno.h>

enum {
    CELL_BITS = 24,
    OFFSET_BITS = 29,
    MOST_REGIONS = (1 << (64 - CELL_BITS - OFFSET_BITS)) - 1,
    FEWEST_SLOTS = 512
};

_Static_assert(MAX_CELLS <= 1 << CELL_BITS, "a cell's id must fit an entry");

/* 0 if the block's region is new. */
static inline uint64_t key_of(const LiveBlocks *live, const void *block) {
    for (size_t i = 0; i < live->regions.count; i++) {
        if (live->regions.items[i] == (uintptr_t)block >> 32)
            return (i + 1) << OFFSET_BITS | (uint32_t)(uintptr_t)block >> 3;
    }
    return 0;
}

/* Blocks in the same 256 bytes get nearby slots, for the cache: they tend to be allocated and freed
 * together. */
static inline size_t home_of(const LiveBlocks *live, uint64_t key) {
    return ((key >> 5) * 0x9E3779B97F4A7C15U >> live->shift) ^ (key >> 1 & 15);
}

static inline size_t slot_of(const LiveBlocks *live, uint64_t key) {
    size_t at = home_of(live, key);
    while (live->slots.items[at] && live->slots.items[at] >> CELL_BITS != key)
        at = (at + 1) & (live->slots.count - 1);
    return at;
}

static bool grow(LiveBlocks *live) {
    LiveBlocks larger = {.count = live->count, .regions = live->regions};
    size_t size = live->slots.count ? 2 * live->slots.count : FEWEST_SLOTS;
    if (!VEC_LARGE(&larger.slots, size))
        return false;
    larger.shift = (unsigned)__builtin_clzll(size) + 1;
    for (size_t i = 0; i < live->slots.count; i++) {
        if (live->slots.items[i])
            larger.slots.items[slot_of(&larger, live->slots.items[i] >> CELL_BITS)] =
                live->slots.items[i];
    }
    VEC_FREE(&live->slots);
    *live = larger;
    return true;
}

static bool is_crowded(const LiveBlocks *live) {
    return live->count >= live->slots.count / 16 * 9;
}

static bool make_room(LiveBlocks *live, const void *block) {
    int saved_errno = errno;
    live->regions.any.source = MEMORY_PAGES;
    bool done =
        (!is_crowded(live) || grow(live)) &&
        (key_of(live, block) || (live->regions.count < MOST_REGIONS &&
                                 VEC_PUSH(&live->regions, (uint32_t)((uintptr_t)block >> 32))));
    errno = saved_errno;
    return done;
}

bool live_add(LiveBlocks *live, const void *block, CellId cell) {
    uint64_t key = key_of(live, block);
    if (!key || is_crowded(live)) {
        if (!make_room(live, block))
            return false;
        key = key_of(live, block);
    }
    uint64_t *slot = &live->slots.items[slot_of(live, key)];
    live->count += !*slot;
    *slot = key << CELL_BITS | cell;
    return true;
}

static CellId cell_of(uint64_t entry) {
    return entry ? (CellId)(entry & ((1 << CELL_BITS) - 1)) : NO_ID;
}

CellId live_find(const LiveBlocks *live, const void *block) {
    uint64_t key = key_of(live, block);
    return key ? cell_of(live->slots.items[slot_of(live, key)]) : NO_ID;
}

/* Later entries move back into the gap, so that a long run leaves no tombstones. */
CellId live_remove(LiveBlocks *live, const void *block) {
    uint64_t key = key_of(live, block);
    if (!key)
        return NO_ID;
    uint64_t *slots = live->slots.items;
    size_t mask = live->slots.count - 1;
    size_t gap = slot_of(live, key);
    CellId cell = cell_of(slots[gap]);
    if (cell == NO_ID)
        return NO_ID;
    for (size_t at = (gap + 1) & mask; slots[at]; at = (at + 1) & mask) {
        if (((at - home_of(live, slots[at] >> CELL_BITS)) & mask) >= ((at - gap) & mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    }
    slots[gap] = 0;
    live->count--;
    return cell;
}

void live_free(LiveBlocks *live) {
    VEC_FREE(&live->slots);
    VEC_FREE(&live->regions);
    live->count = 0;
}
