#include "lheap/analysis/retained_tree.h"

#include <errno.h>

enum { LONGEST_CYCLE = 6, DEEPEST_BOX = 64, MANY_BOXES = 1 << 18, NOTABLE_PART = 10000 };

/* Marks an object that has no box, and counts only towards what the marked box retains. */
#define FOLDED_INTO ((uint32_t)1 << 31)

static uint32_t find_chain(const RetainedTree *tree, const Box *wanted, bool by_class) {
    uint32_t id = wanted->parent;
    for (int step = 0; id && step < LONGEST_CYCLE; step++, id = tree->boxes.items[id].parent) {
        const Box *box = &tree->boxes.items[id];
        if (box->class_id == wanted->class_id && (by_class || box->signature == wanted->signature))
            return id;
    }
    return NO_ID;
}

/* NO_ID for lack of memory. */
static uint32_t choose_box(RetainedTree *tree, uint32_t place) {
    const Snapshot *snapshot = tree->snapshot;
    const Dominated *dominated = snapshot->dominators.tree.items;
    ObjectIndex object = dominated[place].object;
    uint32_t parent = tree->box_of.items[dominated[place].dominator];
    if (parent & FOLDED_INTO || object_type(&snapshot->graph, object) == TYPE_UPVALUE)
        return parent;
    Step step = snapshot_last_step(snapshot, object);
    Box wanted = {edge_signature(snapshot, step.from, step.edge),
                  snapshot->classes.of.items[object], parent, tree->boxes.items[parent].depth + 1,
                  place};
    /* Closures are alike only if their code is. */
    if (object_type(&snapshot->graph, object) == TYPE_FUNCTION)
        wanted.signature = hash_word(wanted.signature, object_proto(&snapshot->graph, object));
    uint64_t key = hash_word(wanted.signature, (uint64_t)parent << 32 | wanted.class_id);
    uint32_t id = map_get(&tree->box_ids, key);
    if (id != NO_ID)
        return id;
    id = find_chain(tree, &wanted, has_telling_class(&snapshot->classes, object));
    if (id != NO_ID) {
        tree->boxes.items[id].is_chain = true;
        return id;
    }
    bool notable = dominated[place].retained > dominated[1].retained / NOTABLE_PART;
    if (wanted.depth > DEEPEST_BOX || (tree->boxes.count >= MANY_BOXES && !notable))
        return parent | FOLDED_INTO;
    id = (uint32_t)tree->boxes.count;
    return map_put(&tree->box_ids, key, id) && VEC_PUSH(&tree->boxes, wanted) ? id : NO_ID;
}

static void add_object(RetainedTree *tree, uint32_t place, uint32_t id) {
    const Graph *graph = &tree->snapshot->graph;
    const Dominated *dominated = tree->snapshot->dominators.tree.items;
    ObjectIndex object = dominated[place].object;
    Box *box = &tree->boxes.items[id & ~FOLDED_INTO];
    tree->box_of.items[place] = id;
    box->retained += object_bytes(graph, object);
    box->external += object_external(graph, object);
    if (id & FOLDED_INTO)
        return;
    box->bytes += object_bytes(graph, object);
    if (object_type(graph, object) == TYPE_UPVALUE)
        return;
    box->count++;
    box->example =
        dominated[place].retained > dominated[box->example].retained ? place : box->example;
}

Status retained_tree_build(RetainedTree *tree) {
    size_t places = tree->snapshot->dominators.tree.count;
    if (!VEC_LARGE(&tree->box_of, places) || !VEC_PUSH(&tree->boxes, ((Box){.example = 1})))
        return ENOMEM;
    for (uint32_t place = 1; place < places; place++) {
        uint32_t id = place == 1 ? 0 : choose_box(tree, place);
        if (id == NO_ID)
            return ENOMEM;
        add_object(tree, place, id);
    }
    for (size_t id = tree->boxes.count; id-- > 1;) {
        const Box *box = &tree->boxes.items[id];
        tree->boxes.items[box->parent].retained += box->retained;
        tree->boxes.items[box->parent].external += box->external;
    }
    return STATUS_OK;
}

void retained_tree_free(RetainedTree *tree) {
    VEC_FREE(&tree->boxes);
    VEC_FREE(&tree->box_of);
    map_free(&tree->box_ids);
}

ShortString box_edge(const RetainedTree *tree, const Box *box) {
    if (box_example(tree, box) == STATE)
        return (ShortString){0};
    Step step = snapshot_last_step(tree->snapshot, box_example(tree, box));
    return describe_edge(tree->snapshot, step.from, step.edge, box->count > 1);
}

Span box_name(const RetainedTree *tree, const Box *box, ShortString *scratch) {
    ObjectIndex example = box_example(tree, box);
    ObjectType type = object_type(&tree->snapshot->graph, example);
    bool by_name = type == TYPE_FUNCTION || (box->count == 1 && type != TYPE_STRING);
    return by_name ? describe_object(tree->snapshot, example, scratch)
                   : class_name(&tree->snapshot->classes, example);
}
