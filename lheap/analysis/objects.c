#include "lheap/analysis/objects.h"

#include "lheap/model/parts.h"

#include <errno.h>

enum { NOTABLE_WASTE = 64 * 1024 };

int64_t weigh_retained(const Snapshot *snapshot, ObjectIndex object) {
    const Graph *graph = &snapshot->graph;
    if (!object_bytes(graph, object))
        return -1;
    return retained_bytes(graph, &snapshot->dominators, object) +
           retained_external(graph, &snapshot->dominators, object);
}

/* Only a table that is over half unused counts, since ordinary growth by doubling leaves up to
 * half. */
int64_t weigh_waste(const Snapshot *snapshot, ObjectIndex object) {
    int64_t bytes = object_bytes(&snapshot->graph, object);
    int64_t spare =
        bytes < NOTABLE_WASTE || object == STATE ? 0 : parts_spare(&snapshot->graph, object);
    return spare > bytes / 2 ? spare : -1;
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    return a->weight != b->weight ? descending(a->weight, b->weight)
                                  : descending(b->object, a->object);
}

void ranking_finish(Ranking *ranking, size_t limit) {
    VEC_SORT(ranking, compare_ranked);
    ranking->count = ranking->count < limit ? ranking->count : limit;
}

bool ranking_offer(Ranking *ranking, size_t limit, int64_t *to_beat, Ranked ranked) {
    if (!limit || ranked.weight <= *to_beat)
        return true;
    if (!VEC_PUSH(ranking, ranked))
        return false;
    if (ranking->count / 2 > limit) {
        ranking_finish(ranking, limit);
        *to_beat = ranking->items[limit - 1].weight;
    }
    return true;
}

Status objects_rank(const Snapshot *snapshot, Span class_name, Weigher weigh, size_t limit,
                    Ranking *ranking) {
    StringId wanted = pool_find(&snapshot->classes.names, class_name);
    int64_t to_beat = -1;
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object++) {
        if ((!class_name.size || snapshot->classes.of.items[object] == wanted) &&
            !ranking_offer(ranking, limit, &to_beat, (Ranked){object, weigh(snapshot, object)}))
            return ENOMEM;
    }
    ranking_finish(ranking, limit);
    return STATUS_OK;
}

Status objects_largest_by_class(const Snapshot *snapshot, Ranking *largest) {
    if (!VEC_EXTEND(largest, pool_count(&snapshot->classes.names)))
        return ENOMEM;
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object++) {
        Ranked *best = &largest->items[snapshot->classes.of.items[object]];
        Ranked ranked = {object, weigh_retained(snapshot, object)};
        *best = ranked.weight > best->weight ? ranked : *best;
    }
    return STATUS_OK;
}

Status objects_reachable(const Snapshot *snapshot, ObjectIndex object, int64_t *bytes) {
    const Graph *graph = &snapshot->graph;
    VEC(bool) seen = {0};
    Ids pending = {0};
    bool ready =
        VEC_LARGE(&seen, graph->objects.count) && VEC_LARGE(&pending, graph->objects.count);
    *bytes = 0;
    if (ready) {
        pending.items[0] = object;
        seen.items[object] = true;
    }
    for (size_t count = ready; count;) {
        ObjectIndex from = pending.items[--count];
        *bytes += object_bytes(graph, from);
        EACH_EDGE (graph, from, edge) {
            ObjectIndex target = edge_target(graph, edge);
            if (!seen.items[target] && edge_retains(graph, &snapshot->shortest_paths, edge)) {
                seen.items[target] = true;
                pending.items[count++] = target;
            }
        }
    }
    VEC_FREE(&seen);
    VEC_FREE(&pending);
    return ready ? STATUS_OK : ENOMEM;
}
