#include "lheap/leaks/moves.h"

#include "core/base/units.h"

typedef struct {
    PathId from;
    PathId to;
    Amount amount;
} Flow;

typedef struct {
    PathTree *tree;
    Census *earlier;
    const Census *newest;
    Kinds kinds;
    VEC(int64_t) losses; /* by node: the bytes that it and those below it have lost */
    Ids former;          /* by the newest's object: the node that it has left, or ROOT_PATH */
    Ids waiting;         /* objects whose references have yet to be followed from that node */
    VEC(Flow) flows;
} Search;

static int64_t growth_at(const Search *search, PathId node) {
    return search->newest->tallies.items[node].amount.bytes -
           search->earlier->tallies.items[node].amount.bytes;
}

static bool find_losses(Search *search) {
    const PathNode *nodes = search->tree->nodes.items;
    if (!VEC_EXTEND(&search->losses, search->tree->nodes.count))
        return false;
    int64_t *losses = search->losses.items;
    for (PathId node = (PathId)search->losses.count; --node > 0;) {
        losses[node] += larger(-growth_at(search, node), 0);
        losses[nodes[node].parent] += losses[node];
    }
    /* A node that leads back up also leads to all that is lost there. */
    for (PathId node = 1; node < search->losses.count; node++)
        losses[node] =
            larger(losses[node], nodes[node].loops_to ? losses[nodes[node].loops_to] : 0);
    return true;
}

static bool set_former(Search *search, ObjectIndex object, PathId node) {
    search->former.items[object] = node;
    return VEC_PUSH(&search->waiting, object);
}

/* Whether two objects agree in all that cannot change during an object's life. If the snapshots are
 * of different runs, ids that are equal by chance soon fail this. */
static bool can_be_same(const Graph *older, ObjectIndex was, const Graph *newer, ObjectIndex is) {
    ObjectType type = object_type(older, was);
    if (type != object_type(newer, is))
        return false;
    Span before = object_text(older, was);
    Span after = object_text(newer, is);
    return type != TYPE_STRING || (object_bytes(older, was) == object_bytes(newer, is) &&
                                   (before.size != after.size || span_equal(before, after)));
}

static bool follow_ids(Search *search) {
    const Graph *older = &search->earlier->snapshot->graph;
    const Graph *newer = &search->newest->snapshot->graph;
    if (!older->serials.count || !newer->serials.count)
        return true;
    Map candidates = {0};
    bool done = true;
    bool stable = true;
    for (ObjectIndex object = 1; done && object < older->objects.count; object++) {
        PathId node = search->earlier->node_of.items[object];
        if (node != NO_ID && search->losses.items[node])
            done = map_put(&candidates, object_serial(older, object), object);
    }
    for (ObjectIndex object = 1; done && stable && object < newer->objects.count; object++) {
        ObjectIndex was = map_get(&candidates, object_serial(newer, object));
        PathId node = search->newest->node_of.items[object];
        if (was == NO_ID || node == NO_ID)
            continue;
        stable = can_be_same(older, was, newer, object);
        if (node != search->earlier->node_of.items[was])
            done = set_former(search, object, search->earlier->node_of.items[was]);
    }
    while (!stable && search->waiting.count)
        search->former.items[search->waiting.items[--search->waiting.count]] = ROOT_PATH;
    map_free(&candidates);
    return done;
}

/* Of the old paths that reach an object, the one that lost most is wanted. Another replaces the
 * first only if it lost twice as much, so that no object is visited more than a few times. */
static bool offer(Search *search, ObjectIndex object, PathId node) {
    PathId known = search->former.items[object];
    if (node == NO_ID || node == search->newest->node_of.items[object] ||
        search->losses.items[node] / 2 <= (known ? search->losses.items[known] : 0))
        return true;
    return set_former(search, object, node);
}

/* Takes an object's references as if it were at `node`. */
static bool follow_references(Search *search, ObjectIndex from, PathId node, bool is_own_node) {
    const Snapshot *snapshot = search->newest->snapshot;
    const Graph *graph = &snapshot->graph;
    const Step *steps = snapshot->shortest_paths.steps.items;
    bool done = true;
    if (object_type(graph, from) == TYPE_UPVALUE)
        return true;
    EACH_EDGE (graph, from, edge) {
        ObjectIndex target = edge_target(graph, edge);
        if (!done || !edge_retains(graph, &snapshot->shortest_paths, edge) ||
            (is_own_node && steps[target].edge == edge && edge_kind(graph, edge) != EDGE_UPVALUE))
            continue;
        Arrival arrival = {node, 0, {from, edge}, edge_value(graph, edge)};
        if (arrival.object != target)
            done = offer(search, target, node);
        if (arrival.object == NO_ID || arrival.object == STATE)
            continue;
        arrival.step = path_tree_step(search->tree, node, snapshot, arrival.reference);
        done = done && offer(search, arrival.object,
                             path_tree_find(search->tree, &search->kinds, &arrival));
    }
    return done;
}

static bool follow_old_paths(Search *search) {
    const Census *newest = search->newest;
    bool done = true;
    for (ObjectIndex object = 0; done && object < newest->node_of.count; object++) {
        PathId node = newest->node_of.items[object];
        if (node != NO_ID && search->losses.items[node])
            done = follow_references(search, object, node, true);
        while (done && search->waiting.count) {
            ObjectIndex moved = search->waiting.items[--search->waiting.count];
            done = follow_references(search, moved, search->former.items[moved], false);
        }
    }
    return done;
}

static bool find_flows(Search *search) {
    Map flow_ids = {0};
    bool done = true;
    for (ObjectIndex object = 0; done && object < search->former.count; object++) {
        Flow flow = {search->former.items[object], search->newest->node_of.items[object]};
        if (!flow.from || flow.to == NO_ID)
            continue;
        uint64_t key = (uint64_t)flow.from << 32 | flow.to;
        uint32_t id = map_get(&flow_ids, key);
        if (id == NO_ID) {
            id = (uint32_t)search->flows.count;
            done = VEC_PUSH(&search->flows, flow) && map_put(&flow_ids, key, id);
        }
        if (done)
            amount_add(&search->flows.items[id].amount,
                       object_amount(&search->newest->snapshot->graph, object), 1);
    }
    map_free(&flow_ids);
    return done;
}

static int compare_flows(const void *left, const void *right) {
    const Flow *a = left;
    const Flow *b = right;
    int order = descending(a->amount.bytes, b->amount.bytes);
    order = order ? order : descending(b->from, a->from);
    return order ? order : descending(b->to, a->to);
}

/* Returns the bytes that the flow explains. */
static int64_t apply_flow(const Search *search, const Flow *flow) {
    Tally *from = &search->earlier->tallies.items[flow->from];
    Tally *to = &search->earlier->tallies.items[flow->to];
    Amount lost = from->amount;
    amount_add(&lost, search->newest->tallies.items[flow->from].amount, -1);
    int64_t bytes = smaller(flow->amount.bytes, smaller(lost.bytes, growth_at(search, flow->to)));
    if (bytes <= 0)
        return 0;
    Amount amount = amount_share(lost, bytes, lost.bytes);
    amount.bytes = bytes;
    amount.count = larger(smaller(amount.count, flow->amount.count), 0);
    int64_t holders = amount.count ? share_of(from->holders, amount.count, from->amount.count) : 0;
    amount_add(&from->amount, amount, -1);
    amount_add(&to->amount, amount, 1);
    from->holders -= holders;
    to->holders += holders;
    return bytes;
}

bool moves_follow(PathTree *tree, Census *earlier, const Census *newest, int64_t *moved) {
    Search search = {tree, earlier, newest};
    bool done = find_losses(&search);
    if (done && search.losses.items[ROOT_PATH])
        done = kinds_init(&search.kinds, newest->snapshot) &&
               VEC_LARGE(&search.former, newest->node_of.count) && follow_ids(&search) &&
               follow_old_paths(&search) && find_flows(&search);
    VEC_SORT(&search.flows, compare_flows);
    for (size_t i = 0; done && i < search.flows.count; i++)
        *moved += apply_flow(&search, &search.flows.items[i]);
    kinds_free(&search.kinds);
    VEC_FREE(&search.losses);
    VEC_FREE(&search.former);
    VEC_FREE(&search.waiting);
    VEC_FREE(&search.flows);
    return done;
}
