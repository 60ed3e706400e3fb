#include "lalloc/live.h"

#include <errno.h>

enum { MOST_REGIONS = (1 << (64 - LIVE_CELL_BITS - LIVE_OFFSET_BITS)) - 1, FEWEST_SLOTS = 512 };

_Static_assert(MAX_CELLS <= 1 << LIVE_CELL_BITS, "a cell's id must fit an entry");

bool live_enter_region(LiveBlocks *live, const void *block) {
    for (size_t i = 0; i < live->regions.count; i++) {
        if (live->regions.items[i] == (uintptr_t)block >> 32) {
            live->latest_region = (uintptr_t)live->regions.items[i] + 1;
            live->latest_prefix = (i + 1) << LIVE_OFFSET_BITS;
            return true;
        }
    }
    return false;
}

static size_t most_entries(size_t slots) {
    return slots / 16 * 9;
}

static bool grow(LiveBlocks *live) {
    LiveBlocks larger = {.regions = live->regions};
    size_t size = live->slots.count ? 2 * live->slots.count : FEWEST_SLOTS;
    if (!VEC_LARGE(&larger.slots, size))
        return false;
    larger.room = most_entries(size) - most_entries(live->slots.count);
    larger.shift = (unsigned)__builtin_clzll(size) + 1;
    for (size_t i = 0; i < live->slots.count; i++) {
        uint64_t entry = live->slots.items[i];
        if (entry)
            larger.slots.items[live_slot(&larger, entry >> LIVE_CELL_BITS)] = entry;
    }
    VEC_FREE(&live->slots);
    *live = larger;
    return true;
}

static bool add_region(LiveBlocks *live, const void *block) {
    live->regions.any.source = MEMORY_PAGES;
    return live->regions.count < MOST_REGIONS &&
           VEC_PUSH(&live->regions, (uint32_t)((uintptr_t)block >> 32)) &&
           live_enter_region(live, block);
}

bool live_make_room(LiveBlocks *live, const void *block) {
    if (live->room && live_enter_region(live, block))
        return true;
    int saved_errno = errno;
    bool done =
        (live->room || grow(live)) && (live_enter_region(live, block) || add_region(live, block));
    errno = saved_errno;
    return done;
}

CellId live_find(LiveBlocks *live, const void *block) {
    return live_enter_region(live, block)
               ? live_cell(live->slots.items[live_slot(live, live_key(live, block))])
               : NO_ID;
}

void live_free(LiveBlocks *live) {
    VEC_FREE(&live->slots);
    VEC_FREE(&live->regions);
    *live = (LiveBlocks){0};
}
