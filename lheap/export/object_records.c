/* Records about single objects. */
#include "lheap/analysis/paths.h"
#include "lheap/analysis/retained_tree.h"
#include "lheap/analysis/search.h"
#include "lheap/export/records.h"

#include <errno.h>

void heap_put_id(Data *data, const char *key, const Graph *graph, ObjectIndex object) {
    data_integer(data, key, (int64_t)object_id(graph, object));
}

static void put_object(Data *data, const Snapshot *snapshot, ObjectIndex object) {
    const Graph *graph = &snapshot->graph;
    ShortString scratch = {0};
    heap_put_id(data, "id", graph, object);
    data_text(data, "type", TYPE_NAMES[object_type(graph, object)]);
    data_string(data, "class", class_name(&snapshot->classes, object));
    data_string(data, "name", describe_object(snapshot, object, &scratch));
    if (object_type(graph, object) == TYPE_STRING && object_text_is_cut(graph, object))
        data_boolean(data, "cut", true);
    data_integer(data, "bytes", object_bytes(graph, object));
    data_integer(data, "retained", retained_bytes(graph, &snapshot->dominators, object));
    data_integer(data, "external", retained_external(graph, &snapshot->dominators, object));
    heap_put_site(data, graph, object_site(graph, object));
}

void heap_record_objects(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    Ranking ranking = {0};
    if (heap_prepare(report, NEED_DOMINATORS | NEED_CLASSES, data->sink))
        sink_fail(data->sink, objects_rank(report->snapshot, report->class_name, weigh_retained,
                                           report->limit, &ranking));
    data_open(data, key, '[');
    for (size_t i = 0; i < ranking.count && !data->sink->status; i++) {
        data_open(data, NULL, '{');
        put_object(data, report->snapshot, ranking.items[i].object);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&ranking);
}

void heap_record_found(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    Search search = {0};
    if (heap_prepare(report, NEED_ALL, data->sink))
        sink_fail(data->sink, search_run(report->snapshot, report->text, report->limit, &search));
    data_open(data, key, '[');
    for (size_t i = 0; i < search.found.count && !data->sink->status; i++) {
        ObjectIndex object = search.found.items[i].object;
        data_open(data, NULL, '{');
        put_object(data, report->snapshot, object);
        data_text(data, "match", MATCH_NAMES[search.matches.items[object]]);
        data_close(data, '}');
    }
    data_close(data, ']');
    search_free(&search);
}

static void put_box(Data *data, const RetainedTree *tree, const Box *box, uint32_t parent_row) {
    ShortString edge = box_edge(tree, box);
    ShortString scratch = {0};
    data_open(data, NULL, '{');
    data_integer(data, "parent", parent_row);
    heap_put_id(data, "id", &tree->snapshot->graph, box_example(tree, box));
    data_string(data, "field", short_string_span(&edge));
    data_string(data, "name", box_name(tree, box, &scratch));
    data_integer(data, "count", box->count);
    data_integer(data, "bytes", box->bytes);
    data_integer(data, "retained", box->retained);
    data_integer(data, "external", box->external);
    data_close(data, '}');
}

void heap_record_tree(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    RetainedTree tree = {report->snapshot};
    Ranking boxes = {0};
    Ids rows = {0}; /* by box, from 1 */
    bool done = heap_prepare(report, NEED_ALL, data->sink) && !retained_tree_build(&tree) &&
                VEC_EXTEND(&rows, tree.boxes.count);
    int64_t to_beat = -1;
    for (uint32_t id = 0; done && id < tree.boxes.count; id++)
        done = ranking_offer(
            &boxes, report->limit, &to_beat,
            (Ranked){id, tree.boxes.items[id].retained + tree.boxes.items[id].external});
    ranking_finish(&boxes, report->limit);
    sink_fail(data->sink, done ? STATUS_OK : ENOMEM);
    data_open(data, key, '[');
    for (uint32_t row = 0; done && row < boxes.count; row++) {
        const Box *box = &tree.boxes.items[boxes.items[row].object];
        put_box(data, &tree, box, rows.items[box->parent]);
        rows.items[boxes.items[row].object] = row + 1;
    }
    data_close(data, ']');
    retained_tree_free(&tree);
    VEC_FREE(&boxes);
    VEC_FREE(&rows);
}

/* `other` is the end of the edge that the row is about. */
static void put_edge(Data *data, const Snapshot *snapshot, EdgeIndex edge, ObjectIndex other) {
    const Graph *graph = &snapshot->graph;
    ShortString name = describe_edge_name(snapshot, edge);
    ShortString frame = describe_frame(snapshot, edge);
    data_text(data, "type", EDGE_KIND_NAMES[edge_kind(graph, edge)]);
    data_string(data, "name", short_string_span(&name));
    if (frame.size)
        data_string(data, "frame", short_string_span(&frame));
    heap_put_id(data, "id", graph, other);
    data_string(data, "class", class_name(&snapshot->classes, other));
}

static void put_edges(Data *data, const HeapReport *report, bool incoming) {
    const Snapshot *snapshot = report->snapshot;
    const Graph *graph = &snapshot->graph;
    size_t end = incoming ? graph->edges.count : graph->first_edges.items[report->object + 1];
    size_t left = report->limit;
    data_open(data, incoming ? "retainers" : "edges", '[');
    for (EdgeIndex edge = incoming ? 0 : graph->first_edges.items[report->object];
         edge < end && left; edge++) {
        if (incoming && edge_target(graph, edge) != report->object)
            continue;
        data_open(data, NULL, '{');
        put_edge(data, snapshot, edge,
                 incoming ? edge_source(graph, edge) : edge_target(graph, edge));
        data_boolean(data, "weak", !edge_retains(graph, &snapshot->shortest_paths, edge));
        data_close(data, '}');
        left--;
    }
    data_close(data, ']');
}

void heap_record_object(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    const Snapshot *snapshot = report->snapshot;
    if (!heap_prepare(report, NEED_ALL, data->sink))
        return;
    Parts parts = {0};
    int64_t reachable;
    ObjectIndex dominator = dominator_of(&snapshot->dominators, report->object);
    parts_add(&snapshot->graph, report->object, &parts);
    sink_fail(data->sink, objects_reachable(snapshot, report->object, &reachable));
    data_open(data, key, '{');
    put_object(data, snapshot, report->object);
    data_integer(data, "reachable", reachable);
    if (dominator != NO_ID)
        heap_put_id(data, "dominator", &snapshot->graph, dominator);
    heap_put_parts(data, &parts);
    put_edges(data, report, false);
    put_edges(data, report, true);
    data_close(data, '}');
}

static void put_steps(Data *data, const Snapshot *snapshot, const Path *path) {
    data_open(data, "steps", '[');
    for (size_t i = 0; i < path->count; i++) {
        data_open(data, NULL, '{');
        put_edge(data, snapshot, path->steps[i].step.edge, path->steps[i].to);
        data_integer(data, "repeats", path->steps[i].repeats);
        data_close(data, '}');
    }
    data_close(data, ']');
}

void heap_record_paths(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    Paths paths = {0};
    Bytes text = {0};
    if (heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, data->sink))
        sink_fail(data->sink, paths_find(report->snapshot, report->object, report->limit, &paths));
    data_open(data, key, '[');
    for (size_t i = 0; i < paths.count; i++) {
        data_open(data, NULL, '{');
        heap_put_text(data, "text", path_text(report->snapshot, &paths.items[i], &text), &text);
        data_integer(data, "length", (int64_t)paths.items[i].length);
        put_steps(data, report->snapshot, &paths.items[i]);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&paths);
    VEC_FREE(&text);
}
