#include "core/base/map.h"

static bool grow(Map *map) {
    if (!map->slots.count && map->slots.any.borrowed) {
        map->slots.count = map->slots.any.capacity_bytes / sizeof(MapSlot);
        return true;
    }
    Map larger = {.slots.any.source = map->slots.any.source, .count = map->count};
    if (!VEC_EXTEND(&larger.slots, map->slots.count ? 2 * map->slots.count : 64))
        return false;
    for (size_t i = 0; i < map->slots.count; i++) {
        if (map->slots.items[i].id_plus_one)
            *map_slot(&larger, map->slots.items[i].key) = map->slots.items[i];
    }
    VEC_FREE(&map->slots);
    *map = larger;
    return true;
}

bool map_put(Map *map, uint64_t key, uint32_t id) {
    if (2 * map->count >= map->slots.count && !grow(map))
        return false;
    MapSlot *slot = map_slot(map, key);
    map->count += !slot->id_plus_one;
    *slot = (MapSlot){key, id + 1};
    return true;
}

/* Each later key of the run moves into the gap, unless that lies before its own first slot. */
void map_remove(Map *map, uint64_t key) {
    if (map_get(map, key) == NO_ID)
        return;
    MapSlot *slots = map->slots.items;
    size_t mask = map->slots.count - 1;
    size_t gap = (size_t)(map_slot(map, key) - slots);
    for (size_t at = (gap + 1) & mask; slots[at].id_plus_one; at = (at + 1) & mask) {
        if (((at - hash_word(0, slots[at].key)) & mask) >= ((at - gap) & mask)) {
            slots[gap] = slots[at];
            gap = at;
        }
    }
    slots[gap] = (MapSlot){0};
    map->count--;
}

void map_clear(Map *map) {
    if (map->count)
        memset(map->slots.items, 0, map->slots.count * sizeof(MapSlot));
    map->count = 0;
}

void map_free(Map *map) {
    VEC_FREE(&map->slots);
    map->count = 0;
}
