#include "lheap/leaks/path_tree.h"

enum { ANCESTORS_TRIED = 16, MOST_NESTED_LISTS = 4, MOST_RECORD_KINDS = 64 };

bool path_tree_init(PathTree *tree) {
    return VEC_PUSH(&tree->nodes, ((PathNode){.parent = NO_ID}));
}

void path_tree_free(PathTree *tree) {
    VEC_FREE(&tree->nodes);
    map_free(&tree->targets);
    map_free(&tree->steps);
    map_free(&tree->records);
}

/* A table of names becomes a dictionary as it grows. Keys that were fields here before stay so. */
static uint64_t field_step(PathTree *tree, PathId id, const Snapshot *snapshot, Step reference) {
    PathNode *node = &tree->nodes.items[id];
    uint8_t traits = snapshot->classes.traits.items[reference.from];
    node->has_data_keys |= (traits & (TRAIT_DICTIONARY | TRAIT_MODULES)) == TRAIT_DICTIONARY;
    bool is_name =
        !node->has_data_keys && key_is_fixed(&snapshot->classes, reference.from,
                                             edge_name(&snapshot->graph, reference.edge));
    if (!is_name && !node->has_fields)
        return ANY_KEY;
    uint64_t step = name_hash(EDGE_FIELD, edge_variable(&snapshot->graph, reference.edge));
    return is_name || path_tree_has_step(tree, id, step) ? step : ANY_KEY;
}

uint64_t path_tree_step(PathTree *tree, PathId node, const Snapshot *snapshot, Step reference) {
    switch (snapshot->graph.edge_kinds.items[reference.edge]) {
    case EDGE_FIELD:
        return field_step(tree, node, snapshot, reference);
    case EDGE_INDEX:
        return ANY_KEY;
    case EDGE_KEY:
        return STEP_KEY;
    case EDGE_FINALIZING:
        return STEP_FINALIZING;
    default:
        return edge_signature(snapshot, reference.from, reference.edge);
    }
}

static bool is_collective(uint64_t step) {
    return step <= STEP_GARBAGE;
}

/* Kinds are told apart only at or below a `[*]`. An object with a path of its own stays at one
 * node, even if its class changes. */
static Kind kind_at(const PathTree *tree, Kinds *kinds, const Arrival *arrival) {
    if (is_collective(arrival->step))
        return kind_of(kinds, arrival->object);
    return tree->nodes.items[arrival->node].is_plural ? broad_kind_of(kinds, arrival->object)
                                                      : (Kind){0};
}

static uint64_t target_key(const Arrival *arrival, Kind kind) {
    return hash_word(path_step_key(arrival->node, arrival->step) + kind.keys, kind.name);
}

/* Sets `kind` to that of any plain table if the node has as many kinds of record as it may. */
static PathId find_kin(const PathTree *tree, const Arrival *arrival, Kind *kind) {
    size_t tried = 0;
    PathId at = map_get(&tree->records, path_step_key(arrival->node, arrival->step));
    for (; at && at != NO_ID; at = tree->nodes.items[at].next_record, tried++) {
        if (kinds_are_kin(tree->nodes.items[at].kind, *kind))
            return at;
    }
    if (tried < MOST_RECORD_KINDS)
        return NO_ID;
    kind->keys = 0;
    return map_get(&tree->targets, target_key(arrival, *kind));
}

PathId path_tree_find(const PathTree *tree, Kinds *kinds, const Arrival *arrival) {
    Kind kind = kind_at(tree, kinds, arrival);
    PathId known = map_get(&tree->targets, target_key(arrival, kind));
    return known != NO_ID || !kind.keys ? known : find_kin(tree, arrival, &kind);
}

/* Lists may nest a few deep without being recursive, so only deeper nesting counts as a loop. */
static PathId find_outer_list(const PathTree *tree, const PathNode *wanted) {
    const PathNode *all = tree->nodes.items;
    PathId found = NO_ID;
    size_t nested = 0;
    for (PathId at = wanted->parent; all[at].step == wanted->step; at = all[at].parent, nested++)
        found = found == NO_ID && kinds_are_kin(all[at].kind, wanted->kind) ? at : found;
    return nested >= MOST_NESTED_LISTS ? found : NO_ID;
}

/* Finds the ancestor that a repeated step leads back to. A name may come twice in a path by chance,
 * so the second time counts only if both owners are of one kind. The third time that a field comes
 * is recursion in any case. */
static PathId find_repeat(const PathTree *tree, const PathNode *wanted) {
    const PathNode *all = tree->nodes.items;
    PathId once = NO_ID;
    PathId at = wanted->parent;
    for (int i = 0; i < ANCESTORS_TRIED && at != ROOT_PATH; i++, at = all[at].parent) {
        if (all[at].step != wanted->step || all[at].type != wanted->type ||
            (all[at].kind.name && all[at].kind.name != wanted->kind.name))
            continue;
        if (kinds_are_equal(all[at].owner, wanted->owner))
            return at;
        if (once != NO_ID && wanted->is_field)
            return once;
        once = at;
    }
    return NO_ID;
}

static PathId find_loop(const PathTree *tree, const PathNode *wanted) {
    if (wanted->depth > DEEPEST_NODE)
        return wanted->parent;
    return is_collective(wanted->step) ? find_outer_list(tree, wanted) : find_repeat(tree, wanted);
}

static void close_loop(PathTree *tree, PathId end, PathId start) {
    PathNode *all = tree->nodes.items;
    all[start].is_loop = true;
    for (PathId at = end; at >= start && at != ROOT_PATH; at = all[at].parent)
        all[at].loops_to = all[at].loops_to && all[at].loops_to < start ? all[at].loops_to : start;
}

static PathId add_node(PathTree *tree, PathNode node) {
    PathId id = (PathId)tree->nodes.count;
    uint64_t key = path_step_key(node.parent, node.step);
    PathId record = node.kind.keys ? map_get(&tree->records, key) : NO_ID;
    node.next_record = record == NO_ID ? ROOT_PATH : record;
    node.next_sibling = tree->nodes.items[node.parent].first_child;
    if (!VEC_PUSH(&tree->nodes, node) || (node.kind.keys && !map_put(&tree->records, key, id)))
        return NO_ID;
    tree->nodes.items[node.parent].first_child = id;
    return id;
}

static PathId decide(PathTree *tree, Kinds *kinds, const Arrival *arrival, Kind kind) {
    const Graph *graph = &kinds->snapshot->graph;
    PathId id = kind.keys ? find_kin(tree, arrival, &kind) : NO_ID;
    if (id != NO_ID)
        return id;
    PathNode *parent = &tree->nodes.items[arrival->node];
    PathNode node = {
        .step = arrival->step,
        .general = path_extend(parent->general, arrival->step),
        .kind = kind,
        .owner = kind_of(kinds, arrival->reference.from),
        .parent = arrival->node,
        .depth = (uint8_t)(parent->depth + 1),
        .type = (uint8_t)object_type(graph, arrival->object),
        .is_field = !is_collective(arrival->step) &&
                    graph->edge_kinds.items[arrival->reference.edge] == EDGE_FIELD,
        .is_plural = parent->is_plural || is_collective(arrival->step),
    };
    parent->has_fields |= node.is_field;
    id = find_loop(tree, &node);
    if (id != NO_ID)
        close_loop(tree, arrival->node, id);
    else
        id = add_node(tree, node);
    return id != NO_ID && map_put(&tree->targets, target_key(arrival, kind), id) &&
                   map_put(&tree->steps, path_step_key(arrival->node, arrival->step), id)
               ? id
               : NO_ID;
}

PathId path_tree_add(PathTree *tree, Kinds *kinds, const Arrival *arrival) {
    Kind kind = kind_at(tree, kinds, arrival);
    uint64_t key = target_key(arrival, kind);
    PathId id = map_get(&tree->targets, key);
    if (id != NO_ID)
        return id;
    id = decide(tree, kinds, arrival, kind);
    return id != NO_ID && map_put(&tree->targets, key, id) ? id : NO_ID;
}
