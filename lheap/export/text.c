/* The reports for terminals. Their layout is for people, and may change. */
#include "lheap/export/text.h"

#include "core/format/escape.h"
#include "lheap/analysis/clusters.h"
#include "lheap/analysis/ownership.h"
#include "lheap/export/circumstances.h"
#include "lheap/model/parts.h"

enum { SUMMARY_ROWS = 10, DEFAULT_ROWS = 30, RETAINERS_SHOWN = 4 };

static size_t rows_shown(const HeapText *page, size_t count) {
    return count < page->limit ? count : page->limit;
}

void heap_put_heading(const Graph *graph, const char *lead, Sink *sink) {
    Span title = pool_get(&graph->captions, graph->title);
    sink_text(sink, lead);
    escape_plain(sink, title, "");
    sink_between(sink, title.size ? ": " : "", units_bytes((int64_t)graph->bytes), " in ");
    sink_between(sink, "", units_count((int64_t)graph_count_objects(graph)), " objects");
    if (graph->external_bytes)
        sink_between(sink, ", which own ", units_bytes(graph->external_bytes), " outside Lua");
    sink_char(sink, '\n');
}

static void add_parts(TextTable *grid, const Parts *parts) {
    for (Part part = 0; part < PART_COUNT; part++) {
        if (!parts->sizes[part])
            continue;
        text_table_cell(grid, span_of(""));
        text_table_short_cell(grid, units_bytes(parts->sizes[part]));
        text_table_cell(grid, span_of(""));
        text_table_short_cell(grid, parts->unused[part] ? units_bytes(parts->unused[part])
                                                        : (ShortString){0});
        text_table_cell(grid, span_of("  "));
        text_table_append(grid, span_of(PART_NAMES[part]));
    }
}

static void put_types(HeapText *page, bool with_parts) {
    TypeRow rows[TYPE_COUNT];
    size_t count = parts_by_type(&page->snapshot->graph, rows);
    TextTable grid = {.alignment = "rrrrl"};
    text_table_row(&grid, (const char *[]){"Count", "Size", "", "Unused", "Type"});
    for (size_t i = 0; i < count; i++) {
        const Parts *parts = &rows[i].parts;
        text_table_short_cell(&grid, units_count(parts->count));
        heap_text_add_share(&grid, page, parts->bytes);
        text_table_short_cell(&grid, parts->spare ? units_bytes(parts->spare) : (ShortString){0});
        text_table_cell(&grid, span_of(TYPE_NAMES[rows[i].type]));
        heap_text_append_external(&grid, rows[i].external);
        if (with_parts)
            add_parts(&grid, parts);
    }
    text_table_finish(&grid, 0, page->sink);
}

static void add_group(TextTable *grid, const HeapText *page, const GroupTotal *total,
                      ObjectIndex example, Span name) {
    heap_text_add_id(grid, page, example);
    heap_text_add_share(grid, page, total->retained);
    text_table_short_cell(grid, units_bytes(total->bytes));
    text_table_short_cell(grid, units_count(total->count));
    text_table_cell(grid, name);
    heap_text_append_external(grid, total->external);
}

static void put_classes(HeapText *page) {
    GroupTotals totals = {0};
    sink_fail(page->sink, snapshot_total_classes(page->snapshot, &totals));
    Ranking largest = {0};
    sink_fail(page->sink, objects_largest_by_class(page->snapshot, &largest));
    TextTable grid = {.alignment = "rrrrrl"};
    text_table_row(&grid, (const char *[]){"Id", "Retained", "", "Size", "Count", "Class"});
    for (size_t i = 0; i < rows_shown(page, totals.count) && !page->sink->status; i++)
        add_group(&grid, page, &totals.items[i], largest.items[totals.items[i].group].object,
                  pool_get(&page->snapshot->classes.names, totals.items[i].group));
    text_table_finish(&grid, totals.count - rows_shown(page, totals.count), page->sink);
    VEC_FREE(&totals);
    VEC_FREE(&largest);
}

static void put_owners(HeapText *page) {
    GroupTotals totals = {0};
    sink_fail(page->sink, ownership_total(page->snapshot, &totals));
    if (totals.count > 1 || page->report->view == HEAP_OWNERS) {
        TextTable grid = {.alignment = "rrrl"};
        text_table_row(&grid, (const char *[]){"Size", "", "Count", "Owner"});
        for (size_t i = 0; i < rows_shown(page, totals.count); i++) {
            heap_text_add_share(&grid, page, totals.items[i].bytes);
            text_table_short_cell(&grid, units_count(totals.items[i].count));
            text_table_cell(&grid, ownership_name(&page->snapshot->graph, totals.items[i].group));
            heap_text_append_external(&grid, totals.items[i].external);
        }
        text_table_finish(&grid, totals.count - rows_shown(page, totals.count), page->sink);
    }
    VEC_FREE(&totals);
}

static void add_retention(TextTable *grid, HeapText *page, const Clusters *clusters,
                          const Retention *retention) {
    heap_text_add_id(grid, page, retention->example.from);
    for (int column = 0; column < 4; column++)
        text_table_cell(grid, span_of(""));
    text_table_cell(grid, span_of("  <- "));
    text_table_append_short(grid, "", units_count(retention->references), " from ");
    text_table_append(grid, heap_text_take(page, retention_holder(page->snapshot, clusters,
                                                                  retention, &page->text)));
    text_table_append_short(grid, ", as ", retention_field(page->snapshot, retention), "");
}

/* The one that leads towards the roots is shown however small it is. */
static void add_retainers(TextTable *grid, HeapText *page, const Clusters *clusters,
                          uint32_t cluster) {
    const uint32_t *first = &clusters->first_retentions.items[cluster];
    const Retention *lead = &clusters->leads.items[cluster];
    int64_t left_out = 0;
    for (uint32_t at = first[0]; at < first[1]; at++) {
        const Retention *retention = &clusters->retentions.items[at];
        if (at - first[0] < RETAINERS_SHOWN ||
            (lead->holder != NO_ID && retention->example.edge == lead->example.edge))
            add_retention(grid, page, clusters, retention);
        else
            left_out++;
    }
    if (left_out) {
        text_table_row(grid, (const char *[]){"", "", "", "", "", "  <- "});
        text_table_append_short(grid, "and ", units_count(left_out), " more");
    }
}

static void put_clusters(HeapText *page, bool with_retainers) {
    Clusters clusters = {0};
    sink_fail(page->sink, clusters_compute(page->snapshot, &clusters));
    TextTable grid = {.alignment = "rrrrrl"};
    text_table_row(&grid,
                   (const char *[]){"Id", "Retained", "", "Size", "Count",
                                    with_retainers ? "Cluster, and what refers to it" : "Cluster"});
    size_t shown = page->sink->status ? 0 : rows_shown(page, clusters.totals.count);
    for (size_t i = 0; i < shown; i++) {
        const GroupTotal *total = &clusters.totals.items[i];
        add_group(&grid, page, total, clusters.examples.items[total->group],
                  heap_text_take(
                      page, cluster_name(page->snapshot, &clusters, total->group, &page->text)));
        if (with_retainers)
            add_retainers(&grid, page, &clusters, total->group);
    }
    text_table_finish(&grid, clusters.totals.count - shown, page->sink);
    clusters_free(&clusters);
}

static void put_view(HeapText *page, HeapView view) {
    if (view == HEAP_SUMMARY || view == HEAP_TYPES)
        put_types(page, view == HEAP_TYPES);
    if (view == HEAP_SUMMARY || view == HEAP_CLASSES)
        put_classes(page);
    if (view == HEAP_SUMMARY || view == HEAP_CLUSTERS)
        put_clusters(page, view == HEAP_CLUSTERS);
    if (view == HEAP_SUMMARY || view == HEAP_TYPES)
        heap_text_put_objects(page, weigh_waste, "Unused", "Mostly empty");
    if (view == HEAP_SUMMARY || view == HEAP_OWNERS)
        put_owners(page);
    if (view == HEAP_PATHS)
        heap_text_put_objects(page, weigh_retained, "Retained", "Held by");
    if (view == HEAP_TREE)
        heap_text_put_tree(page);
    if (view == HEAP_OBJECT)
        heap_text_put_object(page);
    if (view == HEAP_FIND)
        heap_text_put_found(page);
    if (view == HEAP_SUMMARY)
        sink_text(page->sink,
                  "\nlprof report FILE --object ID opens an object of a saved snapshot.\n");
}

/* A snapshot that was taken without a collection, as from outside, may hold much garbage. */
static void put_garbage(const HeapText *page) {
    const Graph *graph = &page->snapshot->graph;
    int64_t bytes = 0;
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        bytes += is_live(&page->snapshot->shortest_paths, object) ? 0 : object_bytes(graph, object);
    if (bytes > (int64_t)graph->bytes / 100)
        sink_between(page->sink, "Of that, ", units_bytes(bytes),
                     " is garbage that waits for the collector.\n");
}

void heap_write_text(const HeapReport *report, Sink *sink) {
    size_t usual = report->view == HEAP_SUMMARY ? SUMMARY_ROWS : DEFAULT_ROWS;
    HeapText page = {report, report->snapshot, sink, report->limit ? report->limit : usual};
    if (report->base) {
        heap_write_leaks_text(report, sink);
    } else if (heap_prepare(report, NEED_ALL, sink)) {
        heap_put_heading(&report->snapshot->graph, "", sink);
        put_garbage(&page);
        if (report->view == HEAP_SUMMARY)
            circumstances_put_text(&report->snapshot->graph, sink);
        warnings_put_text(&report->snapshot->graph.warnings, "Warning:", sink);
        put_view(&page, report->view);
    }
    VEC_FREE(&page.text);
}
