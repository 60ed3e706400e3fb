#include "lheap/places.h"

#include <errno.h>

enum { ANCESTORS_TRIED = 8, DEEPEST_PLACE = 64, MOST_NESTED_ARRAYS = 4 };

/* The place that a step comes back to, if it repeats an earlier one; else NO_ID. */
static uint32_t find_cycle(const Places *places, uint32_t from, uint64_t step,
                           StringId owner_class) {
    const Place *all = places->places.items;
    uint32_t at = from;
    if (all[from].depth == DEEPEST_PLACE)
        return from;
    if (step == ANY_KEY) {
        while (all[at].step == ANY_KEY)
            at = all[at].parent;
        return all[from].depth - all[at].depth >= MOST_NESTED_ARRAYS ? from : NO_ID;
    }
    for (int i = 0; i < ANCESTORS_TRIED && at != NO_ID; i++, at = all[at].parent) {
        if (all[at].step == step && all[at].owner_class == owner_class)
            return at;
    }
    return NO_ID;
}

/* NO_ID for lack of memory. The class is no part of a place's identity, since a holder that gains a
 * field must stay where it was. */
static uint32_t step_from(Places *places, uint32_t from, uint64_t step, StringId owner_class) {
    uint64_t child_key = hash_word(step, from);
    uint64_t shortcut_key = hash_word(child_key, owner_class);
    uint32_t id = map_get(&places->shortcuts, shortcut_key);
    if (id != NO_ID)
        return id;
    id = find_cycle(places, from, step, owner_class);
    if (id == NO_ID)
        id = map_get(&places->children, child_key);
    if (id == NO_ID) {
        id = (uint32_t)places->places.count;
        Place place = {from, places->places.items[from].depth + 1, step, owner_class};
        if (!VEC_PUSH(&places->places, place) || !map_put(&places->children, child_key, id))
            return NO_ID;
    }
    return map_put(&places->shortcuts, shortcut_key, id) ? id : NO_ID;
}

static bool count_object(Places *places, uint32_t place, StringId class_id, ObjectIndex object,
                         int64_t bytes, int side) {
    uint64_t key = (uint64_t)place << 32 | class_id;
    uint32_t id = map_get(&places->tally_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)places->tallies.count;
        if (!VEC_PUSH(&places->tallies, ((Tally){place, NO_ID})) ||
            !map_put(&places->tally_ids, key, id))
            return false;
    }
    Tally *tally = &places->tallies.items[id];
    tally->count_growth += side == NEWER ? 1 : -1;
    tally->byte_growth += side == NEWER ? bytes : -bytes;
    if (side == NEWER && tally->example == NO_ID)
        tally->example = object;
    places->places.items[place].counts[side]++;
    places->places.items[place].bytes[side] += bytes;
    return true;
}

/* An upvalue object adds its bytes to its closure, and a string key to its table. */
static bool is_part_of_holder(const Graph *graph, ObjectIndex object, Step step) {
    ObjectType type = object_type(graph, object);
    return type == TYPE_UPVALUE ||
           (type == TYPE_STRING && object != STATE && edge_kind(graph, step.edge) == EDGE_KEY);
}

static bool add_objects(Places *places, const Snapshot *snapshot, int side,
                        const StringId *class_ids, uint32_t *place_of) {
    const Routes *routes = &snapshot->routes;
    const uint32_t *classes = snapshot->classes.of.items;
    for (size_t i = 0; i < routes->order.count; i++) {
        ObjectIndex object = routes->order.items[i];
        Step step = routes->steps.items[object];
        if (object != STATE && step.from != STATE &&
            edge_kind(&snapshot->graph, step.edge) == EDGE_VALUE)
            step = routes->steps.items[step.from];
        bool is_part = is_part_of_holder(&snapshot->graph, object, step);
        if (object != STATE)
            place_of[object] = is_part ? place_of[step.from]
                                       : step_from(places, place_of[step.from],
                                                   edge_signature(snapshot, step.from, step.edge),
                                                   class_ids[classes[step.from]]);
        if (is_part) {
            places->places.items[place_of[object]].bytes[side] +=
                object_bytes(&snapshot->graph, object);
            continue;
        }
        if (place_of[object] == NO_ID ||
            !count_object(places, place_of[object], class_ids[classes[object]], object,
                          object_bytes(&snapshot->graph, object), side))
            return false;
    }
    return true;
}

Status places_add(Places *places, const Snapshot *snapshot, int side) {
    const Pool *names = &snapshot->classes.names;
    Ids class_ids = {0};
    Ids place_of = {0};
    bool done = (places->places.count || VEC_PUSH(&places->places, ((Place){.parent = NO_ID}))) &&
                VEC_EXTEND(&class_ids, pool_count(names)) &&
                VEC_LARGE(&place_of, snapshot->graph.objects.count);
    for (StringId id = 0; done && id < class_ids.count; id++) {
        class_ids.items[id] = pool_intern(&places->class_names, pool_get(names, id));
        done = class_ids.items[id] != NO_ID;
    }
    done = done && add_objects(places, snapshot, side, class_ids.items, place_of.items);
    VEC_FREE(&class_ids);
    VEC_FREE(&place_of);
    return done ? STATUS_OK : ENOMEM;
}

void places_free(Places *places) {
    VEC_FREE(&places->places);
    VEC_FREE(&places->tallies);
    pool_free(&places->class_names);
    map_free(&places->children);
    map_free(&places->shortcuts);
    map_free(&places->tally_ids);
}
