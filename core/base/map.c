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

void map_clear(Map *map) {
    if (map->count)
        memset(map->slots.items, 0, map->slots.count * sizeof(MapSlot));
    map->count = 0;
}

void map_free(Map *map) {
    VEC_FREE(&map->slots);
    map->count = 0;
}
