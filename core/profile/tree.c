#include "core/profile/tree.h"

#include <errno.h>

Status tree_init(CallTree *tree, MemorySource source) {
    *tree = (CallTree){0};
    if (source == MEMORY_PAGES) {
        VecSeed seeds[] = {VEC_SEED(&tree->nodes, 16), VEC_SEED(&tree->cells, 16),
                           VEC_SEED(&tree->node_ids.slots, 32),
                           VEC_SEED(&tree->cell_ids.slots, 32)};
        tree->seed = vec_seed(seeds, COUNT_OF(seeds));
        if (!tree->seed)
            return ENOMEM;
    }
    return VEC_PUSH(&tree->nodes, ((Node){NO_ID, NO_ID})) ? STATUS_OK : ENOMEM;
}

void tree_free(CallTree *tree) {
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->cells);
    map_free(&tree->node_ids);
    map_free(&tree->cell_ids);
    free(tree->seed);
    tree->seed = NULL;
}

static uint32_t add(CallTree *tree, Vec *items, const void *item, size_t size, size_t limit,
                    Map *ids, uint64_t key) {
    uint32_t id = (uint32_t)items->count;
    void *added = id < limit ? vec_extend(items, size, 1) : NULL;
    if (!added || !map_put(ids, key, id)) {
        items->count = id;
        tree->failure = id < limit ? ENOMEM : STATUS_TOO_LARGE;
        return NO_ID;
    }
    memcpy(added, item, size);
    return id;
}

NodeId tree_child(CallTree *tree, NodeId parent, FunctionId function) {
    uint64_t key = (uint64_t)parent << 32 | function;
    NodeId id = map_get(&tree->node_ids, key);
    if (id != NO_ID || parent == NO_ID || function == NO_ID)
        return id;
    Node node = {parent, function};
    return add(tree, &tree->nodes.any, &node, sizeof node, MAX_NODES, &tree->node_ids, key);
}

CellId tree_cell(CallTree *tree, NodeId node, uint32_t line, uint8_t type) {
    if (node == NO_ID)
        return NO_ID;
    uint64_t key = tree_cell_key(node, line, type);
    CellId id = map_get(&tree->cell_ids, key);
    if (id != NO_ID)
        return id;
    Cell cell = {.node = node, .line = line, .type = type};
    return add(tree, &tree->cells.any, &cell, sizeof cell, MAX_CELLS, &tree->cell_ids, key);
}

/* A place with labels or a calling line does not fit a key, so it is hashed, into keys that no
 * plain cell has. */
CellId tree_cell_like(CallTree *tree, Cell place) {
    uint64_t details = (uint64_t)place.caller_line << 32 | place.labels;
    if (!details || place.node == NO_ID)
        return tree_cell(tree, place.node, place.line, place.type);
    uint64_t plain = tree_cell_key(place.node, place.line, place.type);
    for (uint64_t attempt = 0;; attempt++) {
        uint64_t key = hash_word(hash_word(attempt, plain), details) | (uint64_t)1 << 63;
        CellId id = map_get(&tree->cell_ids, key);
        if (id == NO_ID) {
            Cell cell = {place.node, place.line, place.type, .labels = place.labels,
                         .caller_line = place.caller_line};
            return add(tree, &tree->cells.any, &cell, sizeof cell, MAX_CELLS, &tree->cell_ids, key);
        }
        const Cell *found = &tree->cells.items[id];
        if (found->labels == place.labels && found->caller_line == place.caller_line &&
            tree_cell_key(found->node, found->line, found->type) == plain)
            return id;
    }
}

void tree_renumber(CallTree *tree, const FunctionId *new_ids) {
    map_clear(&tree->node_ids);
    for (NodeId id = 1; id < tree->nodes.count; id++) {
        Node *node = &tree->nodes.items[id];
        node->function = new_ids[node->function];
        map_put(&tree->node_ids, (uint64_t)node->parent << 32 | node->function, id);
    }
}

FunctionId *tree_functions_in_use(const CallTree *tree) {
    FunctionId *functions = calloc(tree->nodes.count, sizeof *functions);
    if (!functions)
        return NULL;
    for (size_t i = 0; i < tree->cells.count; i++)
        functions[tree->cells.items[i].node] |= !cell_is_empty(&tree->cells.items[i]);
    for (size_t i = tree->nodes.count; i-- > 1;) {
        functions[tree->nodes.items[i].parent] |= functions[i];
        functions[i] = functions[i] ? tree->nodes.items[i].function : NO_ID;
    }
    functions[ROOT] = NO_ID;
    return functions;
}
