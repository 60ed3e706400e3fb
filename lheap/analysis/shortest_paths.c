/* Dijkstra's algorithm with a ring of buckets, since the cost of an edge (its "toll") is small. */
#include "lheap/analysis/shortest_paths.h"
#include "core/base/hints.h"

#include <errno.h>

enum { BUCKETS = 16, PASSING_FRAME_TOLL = 12 };

/* A named step costs 1. The registry and the stack cost far more than the globals, and a call that
 * will soon return more again, so that an object keeps its path from one snapshot to the next. */
static const uint8_t TOLLS[EDGE_KIND_COUNT] = {
    [EDGE_FIELD] = 1,          [EDGE_INDEX] = 1,         [EDGE_INTEGER] = 1,
    [EDGE_FLOAT] = 1,          [EDGE_BOOLEAN] = 1,       [EDGE_POINTER] = 2,
    [EDGE_ENTRY] = 2,          [EDGE_REF] = 1,           [EDGE_KEY] = 3,
    [EDGE_EPHEMERON] = 2,      [EDGE_METATABLE] = 3,     [EDGE_UPVALUE] = 2,
    [EDGE_VALUE] = 0,          [EDGE_C_UPVALUE] = 2,     [EDGE_USER_VALUE] = 2,
    [EDGE_CONSTANT] = 6,       [EDGE_PROTOTYPE] = 3,     [EDGE_DEBUG_INFO] = 10,
    [EDGE_LOCAL] = 1,          [EDGE_VARARG] = 14,       [EDGE_TEMPORARY] = 15,
    [EDGE_CALL] = 13,          [EDGE_OPEN_UPVALUE] = 15, [EDGE_GLOBALS] = 0,
    [EDGE_REGISTRY] = 9,       [EDGE_MAIN_THREAD] = 9,   [EDGE_RUNNING_THREAD] = 15,
    [EDGE_TYPE_METATABLE] = 3, [EDGE_FINALIZING] = 15,   [EDGE_FIXED] = 15,
    [EDGE_OUTSIDE] = 8,
};

typedef struct {
    const Graph *graph;
    ShortestPaths *shortest_paths;
    Ids buckets[BUCKETS];
    size_t waiting;
    bool out_of_memory;
} Search;

uint32_t shortest_paths_toll(const Graph *graph, EdgeIndex edge) {
    EdgeKind kind = edge_kind(graph, edge);
    if (kind == EDGE_LOCAL && graph->stack_slots.items[edge_name(graph, edge)].passing)
        return PASSING_FRAME_TOLL;
    return TOLLS[kind];
}

bool edge_is_unnamed(const Graph *graph, EdgeIndex edge) {
    return shortest_paths_toll(graph, edge) > PASSING_FRAME_TOLL;
}

ALWAYS_INLINE void offer(Search *search, ObjectIndex object, uint32_t cost, Step step) {
    uint32_t *known = &search->shortest_paths->costs.items[object];
    if (*known && *known <= cost)
        return;
    *known = cost;
    search->shortest_paths->steps.items[object] = step;
    if (VEC_PUSH(&search->buckets[cost % BUCKETS], object))
        search->waiting++;
    else
        search->out_of_memory = true;
}

static void settle(Search *search, ObjectIndex object, uint32_t cost) {
    const Graph *graph = search->graph;
    ShortestPaths *shortest_paths = search->shortest_paths;
    shortest_paths->order.items[shortest_paths->order.count++] = object;
    EACH_EDGE (graph, object, edge) {
        ObjectIndex from = object;
        if (edge_is_conditional(graph, edge)) {
            /* The key was settled before this table was known to be alive, so the key's own edge to
             * the value was skipped. Follow it now. */
            from = edge_name(graph, edge);
            if (!is_live(shortest_paths, from) || shortest_paths->costs.items[from] > cost)
                continue;
        } else if (!edge_retains(graph, shortest_paths, edge)) {
            continue;
        }
        offer(search, edge_target(graph, edge), cost + shortest_paths_toll(graph, edge),
              (Step){from, edge});
    }
}

Status shortest_paths_compute(const Graph *graph, ShortestPaths *shortest_paths) {
    size_t count = graph->objects.count;
    Search search = {graph, shortest_paths};
    search.out_of_memory = !VEC_LARGE(&shortest_paths->costs, count) ||
                           !VEC_LARGE(&shortest_paths->steps, count) ||
                           !VEC_LARGE(&shortest_paths->order, count);
    shortest_paths->order.count = 0;
    if (!search.out_of_memory)
        offer(&search, STATE, 1, (Step){NO_ID, NO_ID});
    uint32_t cost = 1;
    for (; search.waiting && !search.out_of_memory && cost < UINT32_MAX - BUCKETS; cost++) {
        Ids *bucket = &search.buckets[cost % BUCKETS];
        for (size_t i = 0; i < bucket->count; i++) {
            if (shortest_paths->costs.items[bucket->items[i]] == cost)
                settle(&search, bucket->items[i], cost);
        }
        search.waiting -= bucket->count;
        bucket->count = 0;
    }
    for (size_t i = 0; i < BUCKETS; i++)
        VEC_FREE(&search.buckets[i]);
    if (!search.out_of_memory && !search.waiting)
        return STATUS_OK;
    shortest_paths_free(shortest_paths);
    return search.out_of_memory ? ENOMEM : STATUS_TOO_LARGE;
}

void shortest_paths_free(ShortestPaths *shortest_paths) {
    VEC_FREE(&shortest_paths->costs);
    VEC_FREE(&shortest_paths->steps);
    VEC_FREE(&shortest_paths->order);
}
