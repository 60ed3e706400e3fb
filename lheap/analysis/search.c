#include "lheap/analysis/search.h"

#include <errno.h>

const char *const MATCH_NAMES[] = {"", "string", "class", "function", "key"};

static bool code_has(const Snapshot *snapshot, ObjectIndex proto, Span text) {
    const Graph *graph = &snapshot->graph;
    return span_contains(proto_name(graph, &snapshot->classes, proto), text) ||
           span_contains(pool_get(&graph->captions, object_extra(graph, proto)->source), text);
}

static Match match_object(const Snapshot *snapshot, const bool *classes, ObjectIndex object,
                          Span text) {
    const Graph *graph = &snapshot->graph;
    ObjectType type = object_type(graph, object);
    if (type == TYPE_STRING && span_contains(object_text(graph, object), text))
        return MATCH_STRING;
    if (classes[snapshot->classes.of.items[object]])
        return MATCH_CLASS;
    ObjectIndex proto = type == TYPE_FUNCTION ? object_proto(graph, object) : NO_ID;
    return proto != NO_ID && code_has(snapshot, proto, text) ? MATCH_FUNCTION : MATCH_NONE;
}

/* Marks the values whose key or variable matches. Those names are strings of the heap, which have
 * been searched already. */
static void match_keys(const Graph *graph, uint8_t *matches) {
    for (EdgeIndex edge = 0; edge < graph->edges.count; edge++) {
        ObjectIndex name = edge_variable_string(graph, edge);
        ObjectIndex value =
            name != NO_ID && matches[name] == MATCH_STRING ? edge_value(graph, edge) : NO_ID;
        if (value != NO_ID && matches[value] == MATCH_NONE)
            matches[value] = MATCH_KEY;
    }
}

Status search_run(const Snapshot *snapshot, Span text, size_t limit, Search *search) {
    const Graph *graph = &snapshot->graph;
    VEC(bool) classes = {0};
    bool done = VEC_EXTEND(&classes, pool_count(&snapshot->classes.names)) &&
                VEC_LARGE(&search->matches, graph->objects.count);
    for (StringId id = 0; id < classes.count; id++)
        classes.items[id] = span_contains(pool_get(&snapshot->classes.names, id), text);
    for (ObjectIndex object = 0; done && object < graph->objects.count; object++)
        search->matches.items[object] =
            (uint8_t)match_object(snapshot, classes.items, object, text);
    if (done)
        match_keys(graph, search->matches.items);
    int64_t to_beat = -1;
    for (ObjectIndex object = 0; done && object < graph->objects.count; object++) {
        Ranked ranked = {object,
                         search->matches.items[object] ? weigh_retained(snapshot, object) : -1};
        search->count += ranked.weight >= 0;
        search->cut_strings += ranked.weight < 0 && object_type(graph, object) == TYPE_STRING &&
                               object_text_is_cut(graph, object);
        done = ranking_offer(&search->found, limit, &to_beat, ranked);
    }
    ranking_finish(&search->found, limit);
    VEC_FREE(&classes);
    return done ? STATUS_OK : ENOMEM;
}

void search_free(Search *search) {
    VEC_FREE(&search->found);
    VEC_FREE(&search->matches);
}
