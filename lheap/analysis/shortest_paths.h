/* The best strong path from the state to each object: short, and through names where it can be.
 * Follows the collector's rules, so an object without a path is garbage. */
#pragma once

#include "lheap/model/graph.h"

typedef struct {
    ObjectIndex from;
    EdgeIndex edge; /* for an ephemeron, the key's edge or the table's; `from` is the key */
} Step;

typedef struct {
    Ids costs; /* by object; 0 for garbage, and never less than the cost of `from` */
    VEC(Step) steps;
    Ids order; /* the live objects, each after its `from` */
} ShortestPaths;

Status shortest_paths_compute(const Graph *graph, ShortestPaths *shortest_paths);
void shortest_paths_free(ShortestPaths *shortest_paths);

/* What an edge adds to the cost of a path. */
uint32_t shortest_paths_toll(const Graph *graph, EdgeIndex edge);

/* Whether it is a temporary or the like, which no variable of the program stands for. */
bool edge_is_unnamed(const Graph *graph, EdgeIndex edge);

static inline bool is_live(const ShortestPaths *shortest_paths, ObjectIndex object) {
    return shortest_paths->costs.items[object];
}

/* Whether an edge of a live object keeps its target alive. */
static inline bool edge_retains(const Graph *graph, const ShortestPaths *shortest_paths,
                                EdgeIndex edge) {
    uint8_t kind = graph->edge_kinds.items[edge];
    return !(kind & EDGE_WEAK) &&
           (kind != EDGE_EPHEMERON || is_live(shortest_paths, edge_name(graph, edge)));
}
