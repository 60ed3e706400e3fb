#include "lheap/leaks/census.h"

static Step own_step(const Census *census, ObjectIndex object) {
    const ShortestPaths *shortest_paths = &census->snapshot->shortest_paths;
    return census->unreachable_steps.count && !is_live(shortest_paths, object)
               ? census->unreachable_steps.items[object]
               : shortest_paths->steps.items[object];
}

Step census_step(const Census *census, ObjectIndex object) {
    Step step = own_step(census, object);
    if (step.edge == NO_ID || step.from == STATE ||
        edge_kind(&census->snapshot->graph, step.edge) != EDGE_VALUE)
        return step;
    return own_step(census, step.from);
}

bool census_catch_up(Census *census, const PathTree *tree) {
    return census->tallies.count == tree->nodes.count ||
           VEC_EXTEND(&census->tallies, tree->nodes.count - census->tallies.count);
}

static void note_example(Tally *tally, ObjectIndex object) {
    int64_t count = tally->amount.count;
    if (count == 1)
        tally->nearest = tally->next_middling = object;
    if (!(count & (count - 1))) {
        tally->middling = tally->next_middling;
        tally->next_middling = object;
    }
    tally->farthest = object;
}

enum { RECENT_BITS = 8 };

/* Where a field or an index has led an object of some class. */
typedef struct {
    PathId from;
    uint32_t key; /* NO_ID for an index */
    StringId class_id;
    PathId to; /* ROOT_PATH if the slot is free */
} Recent;

typedef struct {
    Census *census;
    PathTree *tree;
    Kinds kinds;
    uint64_t root_step; /* for the references that are no edge */
    StringId any_table; /* the class whose tables have no one kind */
    Recent recent[1 << RECENT_BITS];
} Counter;

static PathId find_node(Counter *counter, PathId from, Step step, ObjectIndex object) {
    Arrival arrival = {from, counter->root_step, step, object};
    if (step.edge != NO_ID)
        arrival.step = path_tree_step(counter->tree, from, counter->census->snapshot, step);
    PathId node = path_tree_add(counter->tree, &counter->kinds, &arrival);
    return node != NO_ID && census_catch_up(counter->census, counter->tree) ? node : NO_ID;
}

/* Most objects are held as the ones just before them were, which saves working out their step and
 * kind. */
static PathId recall_node(Counter *counter, PathId from, Step step, ObjectIndex object) {
    const Snapshot *snapshot = counter->census->snapshot;
    const Graph *graph = &snapshot->graph;
    unsigned held_as = step.edge == NO_ID ? EDGE_KIND_COUNT : graph->edge_kinds.items[step.edge];
    StringId class_id = snapshot->classes.of.items[object];
    ObjectType type = object_type(graph, object);
    bool is_named =
        held_as == EDGE_FIELD && !(snapshot->classes.traits.items[step.from] & TRAIT_DICTIONARY);
    if ((held_as != EDGE_INDEX && !is_named) || class_id == counter->any_table ||
        type == TYPE_FUNCTION || type == TYPE_THREAD)
        return find_node(counter, from, step, object);
    uint32_t key = is_named ? edge_name(graph, step.edge) : NO_ID;
    Recent *recent =
        &counter->recent[(from * 61 + key * 31 + class_id) * 0x9E3779B9U >> (32 - RECENT_BITS)];
    if (!recent->to || recent->from != from || recent->key != key || recent->class_id != class_id)
        *recent = (Recent){from, key, class_id, find_node(counter, from, step, object)};
    return recent->to;
}

/* The object's holder has been counted. */
static bool count_object(Counter *counter, ObjectIndex object) {
    Census *census = counter->census;
    Step step = census_step(census, object);
    Amount amount = object_amount(&census->snapshot->graph, object);
    PathId from = census->node_of.items[step.from];
    PathId node = from;
    if (amount.count || step.edge == NO_ID) {
        node = recall_node(counter, from, step, object);
        if (node == NO_ID)
            return false;
        amount.count = 1;
    }
    Tally *tally = &census->tallies.items[node];
    census->node_of.items[object] = node;
    amount_add(&tally->amount, amount, 1);
    if (amount.count)
        note_example(tally, object);
    if (node > from) {
        tally->holders += !tally->holders || tally->latest_holder != step.from;
        tally->latest_holder = step.from;
    }
    return true;
}

/* Best paths jump about in memory, so what each object needs is fetched well ahead. */
static bool count_live(Counter *counter) {
    enum { FAR_AHEAD = 16, AHEAD = 8 };
    const Snapshot *snapshot = counter->census->snapshot;
    const Graph *graph = &snapshot->graph;
    const Ids *order = &snapshot->shortest_paths.order;
    const Step *steps = snapshot->shortest_paths.steps.items;
    for (size_t i = 1; i < order->count; i++) {
        if (i + FAR_AHEAD < order->count) {
            ObjectIndex later = order->items[i + FAR_AHEAD];
            __builtin_prefetch(&steps[later]);
            __builtin_prefetch(&graph->objects.items[later]);
            __builtin_prefetch(&snapshot->classes.of.items[later]);
            __builtin_prefetch(&counter->census->node_of.items[later], 1);
            Step soon = steps[order->items[i + AHEAD]];
            __builtin_prefetch(&graph->edges.items[soon.edge]);
            __builtin_prefetch(&graph->edge_kinds.items[soon.edge]);
            __builtin_prefetch(&counter->census->node_of.items[soon.from]);
        }
        if (!count_object(counter, order->items[i]))
            return false;
    }
    return true;
}

static bool has_finalizer(const Graph *graph, ObjectIndex object, Map *known) {
    ObjectIndex metatable = object_follow(graph, object, EDGE_METATABLE);
    if (metatable == NO_ID)
        return false;
    uint32_t found = map_get(known, metatable);
    if (found != NO_ID)
        return found;
    found = 0;
    EACH_EDGE (graph, metatable, edge) {
        found |= edge_kind(graph, edge) == EDGE_KEY &&
                 span_is(object_text(graph, edge_target(graph, edge)), "__gc");
    }
    (void)map_put(known, metatable, found); /* only saves time */
    return found;
}

/* Counts an object as a root, and then all that only it leads to. */
static bool count_from(Counter *counter, ObjectIndex root, Ids *queue) {
    Census *census = counter->census;
    const Graph *graph = &census->snapshot->graph;
    census->unreachable_steps.items[root] = (Step){STATE, NO_ID};
    queue->count = 0;
    bool done = count_object(counter, root) && VEC_PUSH(queue, root);
    for (size_t i = 0; done && i < queue->count; i++) {
        ObjectIndex from = queue->items[i];
        EACH_EDGE (graph, from, edge) {
            ObjectIndex target = edge_target(graph, edge);
            if (!done || census->node_of.items[target] != NO_ID ||
                !edge_retains(graph, &census->snapshot->shortest_paths, edge))
                continue;
            census->unreachable_steps.items[target] = (Step){from, edge};
            done = count_object(counter, target) && VEC_PUSH(queue, target);
        }
    }
    return done;
}

/* What a full collection has left although nothing leads to it: objects whose finalizers keep
 * putting them off, and the garbage that finalizers make. */
static bool count_survivors(Counter *counter) {
    Census *census = counter->census;
    const Graph *graph = &census->snapshot->graph;
    Map finalizers = {0};
    Ids queue = {0};
    bool done = VEC_LARGE(&census->unreachable_steps, graph->objects.count);
    for (uint64_t step = STEP_FINALIZING; step <= STEP_GARBAGE; step++) {
        counter->root_step = step;
        for (ObjectIndex object = 0; done && object < graph->objects.count; object++) {
            if (census->node_of.items[object] == NO_ID &&
                (step == STEP_GARBAGE || has_finalizer(graph, object, &finalizers)))
                done = count_from(counter, object, &queue);
        }
    }
    map_free(&finalizers);
    VEC_FREE(&queue);
    return done;
}

static bool count_unreachable(Counter *counter) {
    Census *census = counter->census;
    const Snapshot *snapshot = census->snapshot;
    if (snapshot->shortest_paths.order.count == snapshot->graph.objects.count)
        return true;
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object++) {
        if (!is_live(&snapshot->shortest_paths, object))
            census->node_of.items[object] = NO_ID;
        if (!census_counts(snapshot, object))
            census->garbage += object_amount(&snapshot->graph, object).bytes;
    }
    return !snapshot->graph.collected || count_survivors(counter);
}

bool census_take(Census *census, PathTree *tree, const Snapshot *snapshot) {
    Counter counter = {census, tree};
    counter.any_table = pool_find(&snapshot->classes.names, span_of(TYPE_NAMES[TYPE_TABLE]));
    census->snapshot = snapshot;
    bool done = kinds_init(&counter.kinds, snapshot) &&
                VEC_LARGE(&census->node_of, snapshot->graph.objects.count) &&
                census_catch_up(census, tree);
    if (done)
        census->tallies.items[ROOT_PATH].amount = object_amount(&snapshot->graph, STATE);
    done = done && count_live(&counter) && count_unreachable(&counter);
    kinds_free(&counter.kinds);
    return done;
}

void census_free(Census *census) {
    VEC_FREE(&census->node_of);
    VEC_FREE(&census->tallies);
    VEC_FREE(&census->unreachable_steps);
    *census = (Census){0};
}
