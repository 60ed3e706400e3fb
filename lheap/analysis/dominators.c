/* Lengauer and Tarjan's algorithm with path compression. Semi-NCA is a little faster on most heaps,
 * but quadratic on a chain whose links share leaves. Vertices are known by their place in a
 * depth-first order, from 1. */
#include "lheap/analysis/dominators.h"

#include <errno.h>

typedef struct {
    uint32_t ancestor; /* the parent in the search, until the path is compressed */
    uint32_t semi;
    uint32_t best;       /* the vertex of least `semi` on the way up to `ancestor` */
    uint32_t late_edges; /* a list of the predecessors that come later in the order */
    uint32_t bucket;     /* a list of the vertices whose semidominator this is */
} Vertex;

typedef struct {
    uint32_t from;
    uint32_t next;
} LateEdge;

typedef struct {
    uint32_t place;
    EdgeIndex edge;
    EdgeIndex end;
} Visit;

typedef struct {
    const Graph *graph;
    const ShortestPaths *shortest_paths;
    Dominators *result;
    VEC(Vertex) vertices;
    VEC(LateEdge) late_edges; /* from 1 */
    VEC(Visit) stack;
    Ids path;
} Solver;

static Visit discover(Solver *solver, ObjectIndex object, uint32_t parent) {
    uint32_t place = (uint32_t)solver->result->tree.count++;
    const uint32_t *first = solver->graph->first_edges.items;
    solver->result->places.items[object] = place;
    solver->result->tree.items[place] =
        (Dominated){object, parent, (uint64_t)object_bytes(solver->graph, object)};
    solver->vertices.items[place] = (Vertex){.ancestor = parent, .semi = parent, .best = place};
    return (Visit){place, first[object], first[object + 1]};
}

/* A predecessor that is earlier in the order is a candidate semidominator at once, so only later
 * ones are stored. None is needed once `semi` is the root, which cannot be improved. */
static bool note_edge(Solver *solver, uint32_t from, uint32_t to) {
    Vertex *vertex = &solver->vertices.items[to];
    if (from < vertex->semi)
        vertex->semi = from;
    if (from <= to || vertex->semi <= 1)
        return true;
    LateEdge edge = {from, vertex->late_edges};
    vertex->late_edges = (uint32_t)solver->late_edges.count;
    return VEC_PUSH(&solver->late_edges, edge);
}

static bool search(Solver *solver) {
    const Graph *graph = solver->graph;
    Visit visit = discover(solver, STATE, 1);
    while (visit.edge < visit.end || solver->stack.count) {
        if (visit.edge == visit.end)
            visit = solver->stack.items[--solver->stack.count];
        EdgeIndex edge = visit.edge++;
        if (!edge_retains(graph, solver->shortest_paths, edge))
            continue;
        uint32_t place = solver->result->places.items[edge_target(graph, edge)];
        if (place ? !note_edge(solver, visit.place, place)
                  : visit.edge < visit.end && !VEC_PUSH(&solver->stack, visit))
            return false;
        if (!place)
            visit = discover(solver, edge_target(graph, edge), visit.place);
    }
    return true;
}

/* The vertex of least semidominator on the way up from `start`, among the places after `current`.
 */
static uint32_t evaluate(Solver *solver, uint32_t start, uint32_t current) {
    Vertex *vertices = solver->vertices.items;
    size_t length = 0;
    for (uint32_t at = start; vertices[at].ancestor > current; at = vertices[at].ancestor)
        solver->path.items[length++] = at;
    while (length) {
        Vertex *vertex = &vertices[solver->path.items[--length]];
        const Vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semi < vertices[vertex->best].semi)
            vertex->best = above->best;
        vertex->ancestor = above->ancestor;
    }
    return vertices[start].best;
}

/* While a vertex waits in a bucket, its `late_edges` links that list. */
static void solve(Solver *solver) {
    Vertex *vertices = solver->vertices.items;
    Dominated *tree = solver->result->tree.items;
    uint32_t count = (uint32_t)solver->result->tree.count;
    for (uint32_t place = count - 1; place >= 1; place--) {
        Vertex *vertex = &vertices[place];
        for (uint32_t waiting = vertex->bucket; waiting; waiting = vertices[waiting].late_edges) {
            uint32_t best = evaluate(solver, waiting, place);
            tree[waiting].dominator = vertices[best].semi < place ? best : place;
        }
        for (uint32_t edge = vertex->late_edges; edge && vertex->semi > 1;
             edge = solver->late_edges.items[edge].next) {
            uint32_t semi =
                vertices[evaluate(solver, solver->late_edges.items[edge].from, place)].semi;
            vertex->semi = semi < vertex->semi ? semi : vertex->semi;
        }
        if (vertex->semi != vertex->ancestor) {
            vertex->late_edges = vertices[vertex->semi].bucket;
            vertices[vertex->semi].bucket = place;
        }
    }
    for (uint32_t place = 2; place < count; place++) {
        if (tree[place].dominator != vertices[place].semi)
            tree[place].dominator = tree[tree[place].dominator].dominator;
    }
    for (uint32_t place = count - 1; place > 1; place--)
        tree[tree[place].dominator].retained += tree[place].retained;
}

static bool total_external(const Graph *graph, Dominators *dominators) {
    int64_t *external = VEC_LARGE(&dominators->external, dominators->tree.count);
    if (!external)
        return false;
    for (size_t i = 0; i < graph->externals.count; i++)
        external[dominators->places.items[graph->externals.items[i].object]] +=
            graph->externals.items[i].bytes;
    for (size_t place = dominators->tree.count - 1; place > 1; place--)
        external[dominators->tree.items[place].dominator] += external[place];
    return true;
}

Status dominators_compute(const Graph *graph, const ShortestPaths *shortest_paths,
                          Dominators *dominators) {
    size_t count = graph->objects.count + 1;
    Solver solver = {graph, shortest_paths, dominators, .stack.any.source = MEMORY_PAGES};
    bool done = VEC_LARGE(&dominators->tree, count) && VEC_LARGE(&dominators->places, count) &&
                VEC_LARGE(&solver.vertices, count) && VEC_LARGE(&solver.path, count) &&
                VEC_LARGE(&solver.late_edges, graph->edges.count + 1);
    dominators->tree.count = 1;
    solver.late_edges.count = 1;
    done = done && search(&solver);
    if (done)
        solve(&solver);
    done = done && (!graph->externals.count || total_external(graph, dominators));
    if (!done)
        dominators_free(dominators);
    VEC_FREE(&solver.vertices);
    VEC_FREE(&solver.late_edges);
    VEC_FREE(&solver.stack);
    VEC_FREE(&solver.path);
    return done ? STATUS_OK : ENOMEM;
}

void dominators_free(Dominators *dominators) {
    VEC_FREE(&dominators->tree);
    VEC_FREE(&dominators->places);
    VEC_FREE(&dominators->external);
}

/* Where a subtree lies in a preorder of the tree. */
typedef struct {
    uint32_t size;
    uint32_t next_free;
} Extent;

/* The state and upvalues only lead to other objects, so a group counts just their own bytes. */
static bool only_passes_on(const Graph *graph, ObjectIndex object) {
    return object == STATE || object_type(graph, object) == TYPE_UPVALUE;
}

static void add_retained(const Graph *graph, const Dominators *dominators, const uint32_t *group_of,
                         Extent *extents, uint32_t *preorder, uint32_t *counted_until,
                         GroupTotal *totals) {
    const Dominated *tree = dominators->tree.items;
    uint32_t count = (uint32_t)dominators->tree.count;
    for (uint32_t place = count - 1; place > 1; place--)
        extents[tree[place].dominator].size += ++extents[place].size;
    for (uint32_t place = 1; place < count; place++) {
        uint32_t position = extents[tree[place].dominator].next_free;
        extents[tree[place].dominator].next_free += extents[place].size;
        extents[place].next_free = position + 1;
        preorder[position] = place;
    }
    for (uint32_t position = 0; position + 1 < count; position++) {
        uint32_t place = preorder[position];
        uint32_t group = group_of[tree[place].object];
        if (position >= counted_until[group] && !only_passes_on(graph, tree[place].object)) {
            totals[group].retained += (int64_t)tree[place].retained;
            totals[group].external +=
                dominators->external.count ? dominators->external.items[place] : 0;
            counted_until[group] = position + extents[place].size;
        }
    }
}

Status dominators_total_groups(const Graph *graph, const Dominators *dominators,
                               const uint32_t *group_of, size_t group_count, GroupTotals *totals) {
    VEC(Extent) extents = {0};
    Ids preorder = {0};
    Ids counted_until = {0};
    bool ready = VEC_EXTEND(totals, group_count) && VEC_EXTEND(&counted_until, group_count) &&
                 VEC_LARGE(&extents, dominators->tree.count) &&
                 VEC_LARGE(&preorder, dominators->tree.count);
    for (ObjectIndex object = 0; ready && object < graph->objects.count; object++) {
        group_add(graph, &totals->items[group_of[object]], group_of[object], object,
                  !dominators->places.items[object] || only_passes_on(graph, object));
    }
    if (ready)
        add_retained(graph, dominators, group_of, extents.items, preorder.items,
                     counted_until.items, totals->items);
    groups_finish(totals);
    VEC_FREE(&extents);
    VEC_FREE(&preorder);
    VEC_FREE(&counted_until);
    return ready ? STATUS_OK : ENOMEM;
}
