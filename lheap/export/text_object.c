/* One object: what it is, what it holds, and what holds it. Upvalue objects are stepped over. */
#include "core/format/escape.h"
#include "lheap/export/text.h"

#include <errno.h>

typedef struct {
    int64_t rank;
    EdgeIndex edge;
    ObjectIndex source;
} Reference;

typedef VEC(Reference) References;

static int compare_references(const void *left, const void *right) {
    const Reference *a = left;
    const Reference *b = right;
    return a->rank != b->rank ? descending(a->rank, b->rank) : descending(b->edge, a->edge);
}

static void put_fact(HeapText *page, const char *name, Span text) {
    sink_text(page->sink, name);
    escape_plain(page->sink, text, "");
    sink_char(page->sink, '\n');
}

static void put_words(HeapText *page, const char *name, ShortString words) {
    put_fact(page, name, short_string_span(&words));
}

/* Names the head of a long list, since following the retainers would take one step for each
 * link. */
static void put_head_of_list(HeapText *page, ObjectIndex object) {
    enum { LONG_LIST = 4 };
    Paths paths = {0};
    sink_fail(page->sink, paths_find(page->snapshot, object, 1, &paths));
    const PathStep *last =
        paths.count && paths.items->count ? &paths.items->steps[paths.items->count - 1] : NULL;
    if (last && last->repeats >= LONG_LIST) {
        sink_between(page->sink, "  List's head   ",
                     describe_id(&page->snapshot->graph, last->step.from), ", ");
        sink_between(page->sink, "", units_count(last->repeats), " steps up\n");
    }
    VEC_FREE(&paths);
}

static void put_facts(HeapText *page, ObjectIndex object) {
    const Snapshot *snapshot = page->snapshot;
    const Graph *graph = &snapshot->graph;
    Sink *sink = page->sink;
    int64_t retained = retained_bytes(graph, &snapshot->dominators, object);
    int64_t external = retained_external(graph, &snapshot->dominators, object);
    sink_between(sink, "\nObject ", describe_id(graph, object), "");
    put_words(page, ": ", describe_value(snapshot, object));
    put_fact(page, "  Type          ", span_of(TYPE_NAMES[object_type(graph, object)]));
    if (object_text(graph, object).size > LONGEST_NAME)
        put_fact(page, "  Text          ", object_text(graph, object));
    put_words(page, "  Size          ", units_bytes(object_bytes(graph, object)));
    sink_between(sink, "  Retained      ", units_bytes(retained), " (");
    sink_between(sink, "", units_percent(retained, (int64_t)graph->bytes), ")\n");
    if (external)
        put_words(page, "  Outside Lua   ", units_bytes(external));
    if (object_site(graph, object).function != NO_ID)
        put_words(page, "  Allocated at  ", describe_site(graph, object_site(graph, object)));
    put_fact(page, "  Held by       ",
             heap_text_take(page, path_text_of(snapshot, object, false, &page->text)));
    put_head_of_list(page, object);
    ObjectIndex dominator = snapshot_dominator(snapshot, object);
    if (dominator != NO_ID) {
        sink_between(sink, "  Dominator     ", describe_id(graph, dominator), "");
        put_words(page, ": ", describe_value(snapshot, dominator));
    }
}

static bool retains(const Snapshot *snapshot, EdgeIndex edge) {
    return edge_retains(&snapshot->graph, &snapshot->shortest_paths, edge);
}

/* A string key says nothing more than the field that it names, if that is listed. */
static Status find_fields(const Snapshot *snapshot, ObjectIndex object, References *fields) {
    const Graph *graph = &snapshot->graph;
    Map named = {0}; /* a set of keys */
    bool done = true;
    EACH_EDGE (graph, object, edge) {
        if (edge_kind(graph, edge) == EDGE_FIELD)
            done = done && map_put(&named, edge_name(graph, edge), 0);
    }
    EACH_EDGE (graph, object, edge) {
        ObjectIndex value = edge_value(graph, edge);
        if (value == NO_ID ||
            (edge_kind(graph, edge) == EDGE_KEY && map_get(&named, value) != NO_ID))
            continue;
        int64_t rank = retains(snapshot, edge) ? weigh_retained(snapshot, value) : -1;
        done = done && VEC_PUSH(fields, ((Reference){rank, edge, object}));
    }
    map_free(&named);
    return done ? STATUS_OK : ENOMEM;
}

/* The one on the best path comes first, so that always taking the first reaches a root. */
static Status find_retainers(const Snapshot *snapshot, ObjectIndex object, References *retainers) {
    const Graph *graph = &snapshot->graph;
    const ShortestPaths *paths = &snapshot->shortest_paths;
    EdgeIndex best = object != STATE && is_live(paths, object)
                         ? snapshot_last_step(snapshot, object).edge
                         : NO_ID;
    for (ObjectIndex source = 0; source < graph->objects.count; source++) {
        EACH_EDGE (graph, source, edge) {
            if (edge != best &&
                (edge_kind(graph, edge) == EDGE_VALUE ||
                 (edge_target(graph, edge) != object && edge_value(graph, edge) != object)))
                continue;
            bool keeps = is_live(paths, source) && retains(snapshot, edge);
            int64_t rank = edge == best ? 0
                           : keeps      ? -(int64_t)paths->costs.items[source]
                                        : INT64_MIN;
            if (!VEC_PUSH(retainers, ((Reference){rank, edge, source})))
                return ENOMEM;
        }
    }
    return STATUS_OK;
}

/* A key holds its value in a weak table as if that were a field: `CACHE[key]`. */
static void add_edge(TextTable *grid, HeapText *page, Reference reference) {
    const Snapshot *snapshot = page->snapshot;
    if (edge_kind(&snapshot->graph, reference.edge) == EDGE_EPHEMERON) {
        ObjectIndex table = ephemeron_table(&snapshot->graph, reference.edge);
        text_table_cell(
            grid, heap_text_take(page, path_brief_text_of(snapshot, table, true, &page->text)));
        text_table_append(grid, span_of("[key]"));
    } else {
        text_table_short_cell(grid,
                              describe_edge(snapshot, reference.source, reference.edge, false));
    }
    text_table_append(grid, span_of(retains(snapshot, reference.edge) ? "" : " (weak)"));
}

static void add_field(TextTable *grid, HeapText *page, Reference field) {
    const Snapshot *snapshot = page->snapshot;
    const Graph *graph = &snapshot->graph;
    ObjectIndex value = edge_value(graph, field.edge);
    heap_text_add_id(grid, page, value);
    heap_text_add_share(grid, page, retained_bytes(graph, &snapshot->dominators, value));
    add_edge(grid, page, field);
    text_table_short_cell(grid, describe_value(snapshot, value));
    heap_text_append_external(grid, retained_external(graph, &snapshot->dominators, value));
}

static void add_retainer(TextTable *grid, HeapText *page, Reference retainer) {
    heap_text_add_id(grid, page, retainer.source);
    text_table_short_cell(grid, describe_value(page->snapshot, retainer.source));
    add_edge(grid, page, retainer);
    text_table_cell(grid, heap_text_take(page, path_brief_text_of(page->snapshot, retainer.source,
                                                                  false, &page->text)));
}

static void put_references(HeapText *page, bool are_fields) {
    References rows = {0};
    sink_fail(page->sink, (are_fields ? find_fields : find_retainers)(page->snapshot,
                                                                      page->report->object, &rows));
    VEC_SORT(&rows, compare_references);
    size_t shown = rows.count < page->limit ? rows.count : page->limit;
    if (shown) {
        TextTable grid = {.alignment = are_fields ? "rrrll" : "rlll"};
        text_table_row(&grid, are_fields ? (const char *[]){"Id", "Retained", "", "Field", "Value"}
                                         : (const char *[]){"Id", "Retainer", "As", "Held by"});
        for (size_t i = 0; i < shown; i++)
            (are_fields ? add_field : add_retainer)(&grid, page, rows.items[i]);
        text_table_finish(&grid, rows.count - shown, page->sink);
    }
    VEC_FREE(&rows);
}

void heap_text_put_object(HeapText *page) {
    put_facts(page, page->report->object);
    put_references(page, true);
    put_references(page, false);
}
