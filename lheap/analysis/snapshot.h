/* A graph, and the analyses of it, each computed when it is first needed. */
#pragma once

#include "lheap/analysis/classes.h"
#include "lheap/analysis/dominators.h"
#include "lheap/analysis/shortest_paths.h"

/* What a snapshot's own handle is called in later ones. */
#define SNAPSHOT_CLASS "lheap.snapshot"

typedef enum {
    NEED_SHORTEST_PATHS = 1,
    NEED_DOMINATORS = 2,
    NEED_CLASSES = 4,
    NEED_ALL = 7,
} Need;

typedef struct {
    unsigned references;
    unsigned ready; /* Need bits */
    Graph graph;
    ShortestPaths shortest_paths;
    Dominators dominators;
    Classes classes;
} Snapshot;

/* Has a zeroed graph. NULL for lack of memory. */
Snapshot *snapshot_new(void);
Snapshot *snapshot_retain(Snapshot *snapshot);
void snapshot_release(Snapshot *snapshot);

/* Takes Need bits. Fails for lack of memory, and may then be tried again, or past a limit. */
Status snapshot_prepare(Snapshot *snapshot, unsigned needs);

/* The last step of the best path to a live object other than the state. Upvalue objects are stepped
 * over, as in paths. */
static inline Step snapshot_last_step(const Snapshot *snapshot, ObjectIndex object) {
    Step step = snapshot->shortest_paths.steps.items[object];
    bool is_value = step.from != STATE && edge_kind(&snapshot->graph, step.edge) == EDGE_VALUE;
    return is_value ? snapshot->shortest_paths.steps.items[step.from] : step;
}

/* The dominator, likewise past upvalue objects. NO_ID for the state and for garbage. */
static inline ObjectIndex snapshot_dominator(const Snapshot *snapshot, ObjectIndex object) {
    do
        object = dominator_of(&snapshot->dominators, object);
    while (object != NO_ID && object_type(&snapshot->graph, object) == TYPE_UPVALUE);
    return object;
}

/* Fills an empty vector, whose groups are ids of the classes' names. */
Status snapshot_total_classes(Snapshot *snapshot, GroupTotals *totals);

size_t snapshot_footprint(const Snapshot *snapshot);
