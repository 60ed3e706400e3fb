/* The reports for terminals. Their layout is for people, and may change. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/format/text_table.h"
#include "lheap/analysis/clusters.h"
#include "lheap/analysis/objects.h"
#include "lheap/analysis/ownership.h"
#include "lheap/analysis/paths.h"
#include "lheap/export/circumstances.h"
#include "lheap/export/report.h"
#include "lheap/model/parts.h"

enum { SUMMARY_ROWS = 10, DEFAULT_ROWS = 30, RETAINERS_SHOWN = 4 };

typedef struct {
    const HeapReport *report;
    Snapshot *snapshot;
    Sink *sink;
    size_t limit;
    Bytes text; /* scratch space for a path or a name */
} Page;

/* Valid until the text is built again. */
static Span take_text(Page *page, Status status) {
    Span text = bytes_span(&page->text);
    sink_fail(page->sink, status);
    page->text.count = 0;
    return text;
}

static Span path_to(Page *page, ObjectIndex object, bool general) {
    return take_text(page, path_text_of(page->snapshot, object, general, &page->text));
}

static size_t rows_shown(const Page *page, size_t count) {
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

/* Two cells: the size and its share of the heap. */
static void add_share(TextTable *grid, const Page *page, int64_t bytes) {
    text_table_short_cell(grid, units_bytes(bytes));
    text_table_short_cell(grid, units_percent(bytes, (int64_t)page->snapshot->graph.bytes));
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

static void append_external(TextTable *grid, int64_t bytes) {
    if (bytes)
        text_table_append_short(grid, ", and ", units_bytes(bytes), " outside Lua");
}

static void put_types(Page *page, bool with_parts) {
    TypeRow rows[TYPE_COUNT];
    size_t count = parts_by_type(&page->snapshot->graph, rows);
    TextTable grid = {.alignment = "rrrrl"};
    text_table_row(&grid, (const char *[]){"Count", "Size", "", "Unused", "Type"});
    for (size_t i = 0; i < count; i++) {
        const Parts *parts = &rows[i].parts;
        text_table_short_cell(&grid, units_count(parts->count));
        add_share(&grid, page, parts->bytes);
        text_table_short_cell(&grid, parts->spare ? units_bytes(parts->spare) : (ShortString){0});
        text_table_cell(&grid, span_of(TYPE_NAMES[rows[i].type]));
        append_external(&grid, rows[i].external);
        if (with_parts)
            add_parts(&grid, parts);
    }
    text_table_finish(&grid, 0, page->sink);
}

static void add_group(TextTable *grid, const Page *page, const GroupTotal *total, Span name) {
    add_share(grid, page, total->retained);
    text_table_short_cell(grid, units_bytes(total->bytes));
    text_table_short_cell(grid, units_count(total->count));
    text_table_cell(grid, name);
    append_external(grid, total->external);
}

static void put_classes(Page *page) {
    GroupTotals totals = {0};
    sink_fail(page->sink, snapshot_total_classes(page->snapshot, &totals));
    TextTable grid = {.alignment = "rrrrl"};
    text_table_row(&grid, (const char *[]){"Retained", "", "Size", "Count", "Class"});
    for (size_t i = 0; i < rows_shown(page, totals.count); i++)
        add_group(&grid, page, &totals.items[i],
                  pool_get(&page->snapshot->classes.names, totals.items[i].group));
    text_table_finish(&grid, totals.count - rows_shown(page, totals.count), page->sink);
    VEC_FREE(&totals);
}

static void put_owners(Page *page) {
    GroupTotals totals = {0};
    sink_fail(page->sink, ownership_total(page->snapshot, &totals));
    if (totals.count > 1 || page->report->view == HEAP_OWNERS) {
        TextTable grid = {.alignment = "rrrl"};
        text_table_row(&grid, (const char *[]){"Size", "", "Count", "Owner"});
        for (size_t i = 0; i < rows_shown(page, totals.count); i++) {
            add_share(&grid, page, totals.items[i].bytes);
            text_table_short_cell(&grid, units_count(totals.items[i].count));
            text_table_cell(&grid, ownership_name(&page->snapshot->graph, totals.items[i].group));
            append_external(&grid, totals.items[i].external);
        }
        text_table_finish(&grid, totals.count - rows_shown(page, totals.count), page->sink);
    }
    VEC_FREE(&totals);
}

static void add_retainers(TextTable *grid, Page *page, const Clusters *clusters, uint32_t cluster) {
    const uint32_t *first = &clusters->first_retentions.items[cluster];
    for (uint32_t at = first[0]; at < first[1] && at - first[0] <= RETAINERS_SHOWN; at++) {
        const Retention *retention = &clusters->retentions.items[at];
        ShortString field = retention_field(page->snapshot, retention);
        text_table_row(grid, (const char *[]){"", "", "", "", "  <- "});
        if (at - first[0] == RETAINERS_SHOWN) {
            text_table_append_short(grid, "and ", units_count(first[1] - at), " more");
            break;
        }
        text_table_append_short(grid, "", units_count(retention->references), " from ");
        text_table_append(grid, take_text(page, retention_holder(page->snapshot, clusters,
                                                                 retention, &page->text)));
        text_table_append_short(grid, ", as ", field, "");
    }
}

static void put_clusters(Page *page, bool with_retainers) {
    Clusters clusters = {0};
    sink_fail(page->sink, clusters_compute(page->snapshot, &clusters));
    TextTable grid = {.alignment = "rrrrl"};
    text_table_row(&grid,
                   (const char *[]){"Retained", "", "Size", "Count",
                                    with_retainers ? "Cluster, and what refers to it" : "Cluster"});
    size_t shown = page->sink->status ? 0 : rows_shown(page, clusters.totals.count);
    for (size_t i = 0; i < shown; i++) {
        const GroupTotal *total = &clusters.totals.items[i];
        add_group(
            &grid, page, total,
            take_text(page, cluster_name(page->snapshot, &clusters, total->group, &page->text)));
        if (with_retainers)
            add_retainers(&grid, page, &clusters, total->group);
    }
    text_table_finish(&grid, clusters.totals.count - shown, page->sink);
    clusters_free(&clusters);
}

static void add_object(TextTable *grid, Page *page, Ranked ranked, bool retained) {
    const Graph *graph = &page->snapshot->graph;
    int64_t external =
        retained ? retained_external(graph, &page->snapshot->dominators, ranked.object) : 0;
    Site site = object_site(graph, ranked.object);
    add_share(grid, page, ranked.weight - external);
    text_table_short_cell(grid, units_bytes(object_bytes(graph, ranked.object)));
    text_table_cell(grid, path_to(page, ranked.object, false));
    if (site.function != NO_ID)
        text_table_append_short(grid, ", allocated at ", describe_site(graph, site), "");
    append_external(grid, external);
}

static void put_objects(Page *page, Weigher weigh, const char *measure, const char *subject) {
    Ranking ranking = {0};
    sink_fail(page->sink,
              objects_rank(page->snapshot, page->report->class_name, weigh, page->limit, &ranking));
    if (ranking.count) {
        TextTable grid = {.alignment = "rrrl"};
        text_table_row(&grid, (const char *[]){measure, "", "Size", subject});
        for (size_t i = 0; i < ranking.count; i++) {
            add_object(&grid, page, ranking.items[i], weigh == weigh_retained);
        }
        text_table_finish(&grid, 0, page->sink);
    } else if (page->report->view == HEAP_PATHS) {
        sink_text(page->sink, "\nNo object has that class.\n");
    }
    VEC_FREE(&ranking);
}

static void put_view(Page *page, HeapView view) {
    if (view == HEAP_SUMMARY || view == HEAP_TYPES)
        put_types(page, view == HEAP_TYPES);
    if (view == HEAP_SUMMARY || view == HEAP_CLASSES)
        put_classes(page);
    if (view == HEAP_SUMMARY || view == HEAP_CLUSTERS)
        put_clusters(page, view == HEAP_CLUSTERS);
    if (view == HEAP_SUMMARY || view == HEAP_TYPES)
        put_objects(page, weigh_waste, "Unused", "Mostly empty");
    if (view == HEAP_SUMMARY || view == HEAP_OWNERS)
        put_owners(page);
    if (view == HEAP_PATHS)
        put_objects(page, weigh_retained, "Retained", "Held by");
}

/* A snapshot that no collection went before, as from outside, may have much. */
static void put_garbage(const Page *page) {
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
    Page page = {report, report->snapshot, sink, report->limit ? report->limit : usual};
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
