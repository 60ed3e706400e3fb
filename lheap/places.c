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
        if (all[at].step == step &&
            classes_are_kin(pool_get(&places->class_names, all[at].owner_class),
                            pool_get(&places->class_names, owner_class)))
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

/* Boyer and Moore's majority vote. A tie goes to the latest, so that a site is never lost. */
static void vote(Tally *tally, Site site) {
    if (site.function == NO_ID)
        return;
    bool agrees = site.function == tally->site.function && site.line == tally->site.line;
    tally->votes += agrees ? 1 : -1;
    if (tally->votes <= 0) {
        tally->site = site;
        tally->votes = 1;
    }
}

typedef struct {
    Places *places;
    const Snapshot *snapshot;
    int side;
    const StringId *class_ids;
    uint32_t *place_of;
} Census;

static bool count_object(const Census *census, ObjectIndex object, bool is_key) {
    Places *places = census->places;
    const Graph *graph = &census->snapshot->graph;
    int side = census->side;
    Tally first = {census->place_of[object],
                   census->class_ids[census->snapshot->classes.of.items[object]], is_key, NO_ID,
                   .site.function = NO_ID};
    uint64_t key = (uint64_t)first.place << 32 | first.class_id << 1 | is_key;
    uint32_t id = map_get(&places->tally_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)places->tallies.count;
        if (!VEC_PUSH(&places->tallies, first) || !map_put(&places->tally_ids, key, id))
            return false;
    }
    Tally *tally = &places->tallies.items[id];
    int64_t external = object_external(graph, object);
    tally->amounts[side].count++;
    tally->amounts[side].bytes += object_bytes(graph, object) + external;
    tally->amounts[side].external += external;
    if (side == NEWER && tally->example == NO_ID)
        tally->example = object;
    if (side == NEWER)
        vote(tally, object_site(graph, object));
    return true;
}

/* An upvalue object adds its bytes to its closure, and a string key to its table. */
static bool add_object(const Census *census, ObjectIndex object) {
    const Snapshot *snapshot = census->snapshot;
    const Graph *graph = &snapshot->graph;
    Step step = snapshot->routes.steps.items[object];
    if (step.from != STATE && edge_kind(graph, step.edge) == EDGE_VALUE)
        step = snapshot->routes.steps.items[step.from];
    uint32_t place = census->place_of[object] = census->place_of[step.from];
    if (object_type(graph, object) == TYPE_UPVALUE) {
        census->places->places.items[place].amounts[census->side].bytes +=
            object_bytes(graph, object);
        return true;
    }
    if (object_type(graph, object) == TYPE_STRING && edge_kind(graph, step.edge) == EDGE_KEY)
        return count_object(census, object, true);
    StringId owner_class = census->class_ids[snapshot->classes.of.items[step.from]];
    place = census->place_of[object] = step_from(
        census->places, place, edge_signature(snapshot, step.from, step.edge), owner_class);
    if (place == NO_ID)
        return false;
    Place *reached = &census->places->places.items[place];
    reached->holders[census->side] +=
        !reached->holders[census->side] || reached->latest_holder != step.from;
    reached->latest_holder = step.from;
    return count_object(census, object, false);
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
    Census census = {places, snapshot, side, class_ids.items, place_of.items};
    for (size_t i = 1; done && i < snapshot->routes.order.count; i++)
        done = add_object(&census, snapshot->routes.order.items[i]);
    VEC_FREE(&class_ids);
    VEC_FREE(&place_of);
    return done ? STATUS_OK : ENOMEM;
}

static bool is_one_sided(const Tally *tally) {
    return !tally->amounts[BASE].count || !tally->amounts[NEWER].count;
}

static int64_t size_of(const Tally *tally) {
    return tally->amounts[BASE].count + tally->amounts[NEWER].count;
}

/* Puts tallies that vanished beside like ones that appeared. */
static int compare_tallies(const void *left, const void *right) {
    const Tally *a = left;
    const Tally *b = right;
    int order = descending(is_one_sided(a), is_one_sided(b));
    order = order ? order : descending(a->class_id, b->class_id);
    order = order ? order : descending(size_of(a), size_of(b));
    order = order ? order
                  : descending(a->amounts[BASE].bytes + a->amounts[NEWER].bytes,
                               b->amounts[BASE].bytes + b->amounts[NEWER].bytes);
    return order ? order : descending(b->place, a->place);
}

/* Objects that only gained a shorter path vanish from one place and appear at another. */
static void follow_moves(Places *places) {
    VEC_SORT(&places->tallies, compare_tallies);
    Tally *all = places->tallies.items;
    size_t waiting[2] = {0, 0}; /* the first of each side that may still find a partner */
    for (size_t i = 0; i < places->tallies.count && is_one_sided(&all[i]); i++) {
        int other = all[i].amounts[BASE].count ? NEWER : BASE;
        size_t *at = &waiting[other];
        while (*at < i &&
               (!is_one_sided(&all[*at]) || !all[*at].amounts[other].count ||
                all[*at].class_id != all[i].class_id || size_of(&all[*at]) > 2 * size_of(&all[i])))
            ++*at;
        if (*at == i)
            continue;
        Tally *gone = other == BASE ? &all[*at] : &all[i];
        Tally *come = other == BASE ? &all[i] : &all[*at];
        come->amounts[BASE] = gone->amounts[BASE];
        gone->amounts[BASE] = (Amount){0};
        places->places.items[come->place].holders[BASE] =
            places->places.items[gone->place].holders[BASE];
    }
}

void places_finish(Places *places) {
    follow_moves(places);
    for (size_t i = 0; i < places->tallies.count; i++) {
        const Tally *tally = &places->tallies.items[i];
        for (int side = BASE; side <= NEWER; side++) {
            Amount *amount = &places->places.items[tally->place].amounts[side];
            amount->count += tally->of_keys ? 0 : tally->amounts[side].count;
            amount->bytes += tally->amounts[side].bytes;
            amount->external += tally->amounts[side].external;
        }
    }
}

void places_free(Places *places) {
    VEC_FREE(&places->places);
    VEC_FREE(&places->tallies);
    pool_free(&places->class_names);
    map_free(&places->children);
    map_free(&places->shortcuts);
    map_free(&places->tally_ids);
}
