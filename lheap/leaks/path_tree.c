#include "lheap/leaks/path_tree.h"

#include <errno.h>

enum { ANCESTORS_TRIED = 8, DEEPEST_NODE = 64, MOST_NESTED_ARRAYS = 4 };

/* Folds recursion: if the step repeats one on the way here, returns that node; else NO_ID. */
static uint32_t find_cycle(const PathTree *tree, uint32_t from, uint64_t step,
                           StringId owner_class) {
    const PathNode *all = tree->nodes.items;
    uint32_t at = from;
    if (all[from].depth == DEEPEST_NODE)
        return from;
    if (step == ANY_KEY) {
        while (all[at].step == ANY_KEY)
            at = all[at].parent;
        return all[from].depth - all[at].depth >= MOST_NESTED_ARRAYS ? from : NO_ID;
    }
    for (int i = 0; i < ANCESTORS_TRIED && at != NO_ID; i++, at = all[at].parent) {
        if (all[at].step == step &&
            classes_are_kin(pool_get(&tree->class_names, all[at].owner_class),
                            pool_get(&tree->class_names, owner_class)))
            return at;
    }
    return NO_ID;
}

/* NO_ID for lack of memory. The class is no part of a node's identity, since a holder that gains a
 * field must stay where it was. */
static uint32_t step_from(PathTree *tree, uint32_t from, uint64_t step, StringId owner_class) {
    uint64_t child_key = hash_word(step, from);
    uint64_t shortcut_key = hash_word(child_key, owner_class);
    uint32_t id = map_get(&tree->shortcuts, shortcut_key);
    if (id != NO_ID)
        return id;
    id = find_cycle(tree, from, step, owner_class);
    if (id == NO_ID)
        id = map_get(&tree->children, child_key);
    if (id == NO_ID) {
        id = (uint32_t)tree->nodes.count;
        PathNode node = {from, tree->nodes.items[from].depth + 1, step, owner_class};
        if (!VEC_PUSH(&tree->nodes, node) || !map_put(&tree->children, child_key, id))
            return NO_ID;
    }
    return map_put(&tree->shortcuts, shortcut_key, id) ? id : NO_ID;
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
    PathTree *tree;
    const Snapshot *snapshot;
    int side;
    const StringId *class_ids;
    uint32_t *node_of;
} Census;

static bool count_object(const Census *census, ObjectIndex object, bool is_key) {
    PathTree *tree = census->tree;
    const Graph *graph = &census->snapshot->graph;
    int side = census->side;
    Tally first = {census->node_of[object],
                   census->class_ids[census->snapshot->classes.of.items[object]], is_key, NO_ID,
                   .site.function = NO_ID};
    uint64_t key = (uint64_t)first.node << 32 | first.class_id << 1 | is_key;
    uint32_t id = map_get(&tree->tally_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)tree->tallies.count;
        if (!VEC_PUSH(&tree->tallies, first) || !map_put(&tree->tally_ids, key, id))
            return false;
    }
    Tally *tally = &tree->tallies.items[id];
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
    Step step = snapshot->shortest_paths.steps.items[object];
    if (step.from != STATE && edge_kind(graph, step.edge) == EDGE_VALUE)
        step = snapshot->shortest_paths.steps.items[step.from];
    uint32_t node = census->node_of[object] = census->node_of[step.from];
    if (object_type(graph, object) == TYPE_UPVALUE) {
        census->tree->nodes.items[node].amounts[census->side].bytes += object_bytes(graph, object);
        return true;
    }
    if (object_type(graph, object) == TYPE_STRING && edge_kind(graph, step.edge) == EDGE_KEY)
        return count_object(census, object, true);
    StringId owner_class = census->class_ids[snapshot->classes.of.items[step.from]];
    node = census->node_of[object] =
        step_from(census->tree, node, edge_signature(snapshot, step.from, step.edge), owner_class);
    if (node == NO_ID)
        return false;
    PathNode *reached = &census->tree->nodes.items[node];
    reached->holders[census->side] +=
        !reached->holders[census->side] || reached->latest_holder != step.from;
    reached->latest_holder = step.from;
    return count_object(census, object, false);
}

Status path_tree_add(PathTree *tree, const Snapshot *snapshot, int side) {
    const Pool *names = &snapshot->classes.names;
    Ids class_ids = {0};
    Ids node_of = {0};
    bool done = (tree->nodes.count || VEC_PUSH(&tree->nodes, ((PathNode){.parent = NO_ID}))) &&
                VEC_EXTEND(&class_ids, pool_count(names)) &&
                VEC_LARGE(&node_of, snapshot->graph.objects.count);
    for (StringId id = 0; done && id < class_ids.count; id++) {
        class_ids.items[id] = pool_intern(&tree->class_names, pool_get(names, id));
        done = class_ids.items[id] != NO_ID;
    }
    Census census = {tree, snapshot, side, class_ids.items, node_of.items};
    for (size_t i = 1; done && i < snapshot->shortest_paths.order.count; i++)
        done = add_object(&census, snapshot->shortest_paths.order.items[i]);
    VEC_FREE(&class_ids);
    VEC_FREE(&node_of);
    return done ? STATUS_OK : ENOMEM;
}

static bool is_one_sided(const Tally *tally) {
    return !tally->amounts[BASE].count || !tally->amounts[NEWER].count;
}

static int64_t size_of(const Tally *tally) {
    return tally->amounts[BASE].count + tally->amounts[NEWER].count;
}

/* Sorts so that a tally found only in the base is next to a similar one found only in the newer
 * snapshot. */
static int compare_tallies(const void *left, const void *right) {
    const Tally *a = left;
    const Tally *b = right;
    int order = descending(is_one_sided(a), is_one_sided(b));
    order = order ? order : descending(a->class_id, b->class_id);
    order = order ? order : descending(size_of(a), size_of(b));
    order = order ? order
                  : descending(a->amounts[BASE].bytes + a->amounts[NEWER].bytes,
                               b->amounts[BASE].bytes + b->amounts[NEWER].bytes);
    return order ? order : descending(b->node, a->node);
}

/* Objects that only gained a shorter path vanish from one node and appear at another. Pair those
 * up, so that they do not look like a leak. */
static void follow_moves(PathTree *tree) {
    VEC_SORT(&tree->tallies, compare_tallies);
    Tally *all = tree->tallies.items;
    size_t waiting[2] = {0, 0}; /* the first of each side that may still find a partner */
    for (size_t i = 0; i < tree->tallies.count && is_one_sided(&all[i]); i++) {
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
        tree->nodes.items[come->node].holders[BASE] = tree->nodes.items[gone->node].holders[BASE];
    }
}

void path_tree_finish(PathTree *tree) {
    follow_moves(tree);
    for (size_t i = 0; i < tree->tallies.count; i++) {
        const Tally *tally = &tree->tallies.items[i];
        for (int side = BASE; side <= NEWER; side++) {
            Amount *amount = &tree->nodes.items[tally->node].amounts[side];
            amount->count += tally->of_keys ? 0 : tally->amounts[side].count;
            amount->bytes += tally->amounts[side].bytes;
            amount->external += tally->amounts[side].external;
        }
    }
}

void path_tree_free(PathTree *tree) {
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->tallies);
    pool_free(&tree->class_names);
    map_free(&tree->children);
    map_free(&tree->shortcuts);
    map_free(&tree->tally_ids);
}
