/* The best strong route from the state to each object: short, and through names where it can be.
 * Follows the collector's rules, so an object without a route is garbage. */
#pragma once

#include "lheap/graph.h"

typedef struct {
    ObjectIndex from;
    EdgeIndex edge; /* for an ephemeron, the key's edge or the table's; `from` is the key */
} Step;

typedef struct {
    Ids costs; /* by object; 0 for garbage, and never less than the cost of `from` */
    VEC(Step) steps;
    Ids order; /* the live objects, each after its `from` */
} Routes;

Status routes_compute(const Graph *graph, Routes *routes);
void routes_free(Routes *routes);

/* What an edge adds to the cost of a route. */
uint32_t routes_toll(const Graph *graph, EdgeIndex edge);

static inline bool is_live(const Routes *routes, ObjectIndex object) {
    return routes->costs.items[object];
}

/* Whether an edge of a live object keeps its target alive. */
static inline bool edge_retains(const Graph *graph, const Routes *routes, EdgeIndex edge) {
    uint8_t kind = graph->edge_kinds.items[edge];
    return !(kind & EDGE_WEAK) &&
           (kind != EDGE_EPHEMERON || is_live(routes, edge_name(graph, edge)));
}
