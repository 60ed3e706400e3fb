#include "lheap/analysis/ownership.h"

#include <errno.h>

typedef struct {
    const Snapshot *snapshot;
    const Graph *graph;
    uint32_t *owners; /* NO_ID until reached */
    Ids fixed;        /* by object: an owner that no path can change, or SHARED */
    Ids pending;
} Spread;

static StringId owner_of_code(const Graph *graph, ObjectIndex object) {
    ObjectIndex proto = object_proto(graph, object);
    return proto == NO_ID ? SHARED : object_extra(graph, proto)->owner;
}

/* An object changes at most twice: to an owner, and then to being shared. */
static bool reach(Spread *spread, ObjectIndex object, StringId owner) {
    uint32_t *known = &spread->owners[object];
    owner = spread->fixed.items[object] ? spread->fixed.items[object] : owner;
    if (*known == owner || *known == SHARED)
        return true;
    *known = *known == NO_ID ? owner : SHARED;
    return VEC_PUSH(&spread->pending, object);
}

static bool spread_from(Spread *spread, ObjectIndex object) {
    const Graph *graph = spread->graph;
    EACH_EDGE (graph, object, edge) {
        StringId framed = owner_of_code(graph, edge_frame(graph, edge));
        if (edge_retains(graph, &spread->snapshot->shortest_paths, edge) &&
            !reach(spread, edge_target(graph, edge), framed ? framed : spread->owners[object]))
            return false;
    }
    return true;
}

Status ownership_compute(const Snapshot *snapshot, Ids *owners) {
    const Graph *graph = &snapshot->graph;
    Spread spread = {snapshot, graph, VEC_LARGE(owners, graph->objects.count)};
    bool done = spread.owners && VEC_LARGE(&spread.fixed, graph->objects.count);
    for (ObjectIndex object = 0; done && object < graph->objects.count; object++) {
        spread.owners[object] = NO_ID;
        spread.fixed.items[object] = owner_of_code(graph, object);
    }
    for (size_t i = 0; done && i < graph->environments.count; i++)
        spread.fixed.items[graph->environments.items[i].object] = graph->environments.items[i].name;
    done = done && reach(&spread, STATE, SHARED);
    while (done && spread.pending.count)
        done = spread_from(&spread, spread.pending.items[--spread.pending.count]);
    for (ObjectIndex object = 0; done && object < graph->objects.count; object++)
        spread.owners[object] = spread.owners[object] == NO_ID ? SHARED : spread.owners[object];
    VEC_FREE(&spread.fixed);
    VEC_FREE(&spread.pending);
    return done ? STATUS_OK : ENOMEM;
}

Span ownership_name(const Graph *graph, StringId owner) {
    return owner == SHARED ? span_of(SHARED_OWNER) : pool_get(&graph->captions, owner);
}

Status ownership_total(Snapshot *snapshot, GroupTotals *totals) {
    const Graph *graph = &snapshot->graph;
    Ids owners = {0};
    Status status = snapshot_prepare(snapshot, NEED_SHORTEST_PATHS);
    if (!status)
        status = ownership_compute(snapshot, &owners);
    if (!status && !VEC_EXTEND(totals, pool_count(&graph->captions)))
        status = ENOMEM;
    for (ObjectIndex object = 0; !status && object < graph->objects.count; object++)
        group_add(graph, &totals->items[owners.items[object]], owners.items[object], object, true);
    groups_finish(totals);
    VEC_FREE(&owners);
    return status;
}
