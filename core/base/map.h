/* A hash map from 64-bit keys to 32-bit ids. A zeroed one is empty and lives on the heap. */
#pragma once

#include "core/base/hash.h"
#include "core/base/vec.h"

#define NO_ID UINT32_MAX

typedef struct {
    uint64_t key;
    uint32_t id_plus_one; /* 0 marks a free slot */
} MapSlot;

typedef struct {
    VEC(MapSlot) slots; /* 0 or a power of two, as any room from vec_seed must be */
    size_t count;
} Map;

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline MapSlot *map_slot(const Map *map, uint64_t key) {
    size_t mask = map->slots.count - 1;
    size_t at = hash_word(0, key) & mask;
    while (map->slots.items[at].id_plus_one && map->slots.items[at].key != key)
        at = (at + 1) & mask;
    return &map->slots.items[at];
}

/* NO_ID if the key is absent. */
static inline uint32_t map_get(const Map *map, uint64_t key) {
    return map->count ? map_slot(map, key)->id_plus_one - 1 : NO_ID;
}

/* Adds or replaces. Fails only for lack of memory. */
bool map_put(Map *map, uint64_t key, uint32_t id);

/* Changes the id of a key that is there, and adds none. */
static inline void map_replace(Map *map, uint64_t key, uint32_t id) {
    if (map_get(map, key) != NO_ID)
        map_slot(map, key)->id_plus_one = id + 1;
}

void map_remove(Map *map, uint64_t key);

static inline void map_use_pages(Map *map) {
    map->slots.any.source = MEMORY_PAGES;
}

/* Keeps the slots, so that putting back as many keys cannot fail. */
void map_clear(Map *map);

/* Leaves the map empty and usable. */
void map_free(Map *map);
