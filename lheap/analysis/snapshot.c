#include "lheap/analysis/snapshot.h"

Snapshot *snapshot_new(void) {
    Snapshot *snapshot = calloc(1, sizeof *snapshot);
    return snapshot ? snapshot_retain(snapshot) : NULL;
}

Snapshot *snapshot_retain(Snapshot *snapshot) {
    snapshot->references++;
    return snapshot;
}

void snapshot_release(Snapshot *snapshot) {
    if (!snapshot || --snapshot->references)
        return;
    graph_free(&snapshot->graph);
    shortest_paths_free(&snapshot->shortest_paths);
    dominators_free(&snapshot->dominators);
    classes_free(&snapshot->classes);
    free(snapshot);
}

static bool has_ephemerons(const Graph *graph) {
    return graph->edges.count &&
           memchr(graph->edge_kinds.items, EDGE_EPHEMERON, graph->edges.count);
}

static Status compute(Snapshot *snapshot, Need need) {
    const Graph *graph = &snapshot->graph;
    if (need == NEED_SHORTEST_PATHS)
        return shortest_paths_compute(graph, &snapshot->shortest_paths);
    if (need == NEED_CLASSES)
        return classes_compute(graph, &snapshot->classes);
    return dominators_compute(
        graph, snapshot->ready & NEED_SHORTEST_PATHS ? &snapshot->shortest_paths : NULL,
        &snapshot->dominators);
}

Status snapshot_prepare(Snapshot *snapshot, unsigned needs) {
    if (needs & ~snapshot->ready & NEED_DOMINATORS && has_ephemerons(&snapshot->graph))
        needs |= NEED_SHORTEST_PATHS;
    for (unsigned need = NEED_SHORTEST_PATHS; need <= NEED_CLASSES; need <<= 1) {
        Status status = needs & ~snapshot->ready & need ? compute(snapshot, need) : STATUS_OK;
        if (status)
            return status;
        snapshot->ready |= needs & need;
    }
    return STATUS_OK;
}

Status snapshot_total_classes(Snapshot *snapshot, GroupTotals *totals) {
    Status status = snapshot_prepare(snapshot, NEED_DOMINATORS | NEED_CLASSES);
    const Classes *classes = &snapshot->classes;
    return status ? status
                  : dominators_total_groups(&snapshot->graph, &snapshot->dominators,
                                            classes->of.items, pool_count(&classes->names), totals);
}

size_t snapshot_footprint(const Snapshot *snapshot) {
    const Graph *graph = &snapshot->graph;
    return graph->objects.any.capacity_bytes + graph->edges.any.capacity_bytes + graph->text.count;
}
