/* A snapshot's HTML page: its facts and its tables. */
#include "lheap/export/html.h"

#include "lheap/analysis/clusters.h"
#include "lheap/analysis/objects.h"
#include "lheap/analysis/ownership.h"
#include "lheap/analysis/paths.h"
#include "lheap/export/circumstances.h"
#include "lheap/export/records.h"

#include <errno.h>

enum { MOST_RETAINERS = 12 };
enum { LARGEST_OBJECTS = 200, CLASSES_WITH_PATHS = 200, PATHS_OF_A_CLASS = 5 };

static void put_built(HeapPage *writer, const char *key, Status status) {
    page_fail(writer->page, status);
    page_text(writer->page, key, bytes_span(&writer->text));
    writer->text.count = 0;
}

void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site) {
    /* An exact path costs a walk of its whole length, which in a list is millions of steps. */
    enum { COSTLIEST_EXACT_PATH = 100000 };
    const Snapshot *snapshot = writer->snapshot;
    general |= snapshot->shortest_paths.costs.items[object] > COSTLIEST_EXACT_PATH;
    put_built(writer, "path", path_text_of(snapshot, object, general, &writer->text));
    if (site.function != NO_ID) {
        ShortString place = describe_site(&snapshot->graph, site);
        page_text(writer->page, "site", short_string_span(&place));
    }
}

static void put_facts(HtmlPage *page, const char *key, const Graph *graph) {
    data_open(&page->data, key, '{');
    page_text(page, "title", pool_get(&graph->captions, graph->title));
    data_integer(&page->data, "objects", (int64_t)graph_count_objects(graph));
    data_integer(&page->data, "bytes", (int64_t)graph->bytes);
    data_integer(&page->data, "external", graph->external_bytes);
    circumstances_put_data(graph, &page->data);
    page_warnings(page, &graph->warnings);
    data_close(&page->data, '}');
}

void heap_html_put_amounts(Data *data, int64_t count, int64_t bytes, int64_t external) {
    data_integer(data, "count", count);
    data_integer(data, "bytes", bytes);
    data_integer(data, "external", external);
}

static void put_total(Data *data, const GroupTotal *total) {
    heap_html_put_amounts(data, total->count, total->bytes, total->external);
    data_integer(data, "retained", total->retained);
}

static void put_groups(HeapPage *writer, const char *key, const GroupTotals *totals, bool owners) {
    HtmlPage *page = writer->page;
    size_t end = page_open_list(page, key, ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, totals->count); shown++) {
        const GroupTotal *total = &totals->items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name",
                  owners ? ownership_name(&writer->snapshot->graph, total->group)
                         : pool_get(&writer->snapshot->classes.names, total->group));
        put_total(&page->data, total);
        data_close(&page->data, '}');
    }
    page_close_list(page, totals->count - shown);
}

static void put_objects(HeapPage *writer, const char *key, const Ranking *ranking) {
    HtmlPage *page = writer->page;
    const Snapshot *snapshot = writer->snapshot;
    const Graph *graph = &snapshot->graph;
    size_t end = page_open_list(page, key, ROOM_FOR_A_TABLE);
    for (size_t i = 0; i < ranking->count && page_room(page, end); i++) {
        ObjectIndex object = ranking->items[i].object;
        ShortString scratch = {0};
        if (object == STATE)
            continue;
        data_open(&page->data, NULL, '{');
        Status status = sink_to_vec(&writer->text.any, describe_object(snapshot, object, &scratch));
        if (!status && object_text_lacks_its_end(graph, object))
            status = sink_to_vec(&writer->text.any, span_of("..."));
        put_built(writer, "name", status);
        page_text(page, "class", class_name(&snapshot->classes, object));
        heap_html_put_amounts(&page->data, 1, object_bytes(graph, object),
                              retained_external(graph, &snapshot->dominators, object));
        data_integer(&page->data, "retained", retained_bytes(graph, &snapshot->dominators, object));
        heap_html_put_origin(writer, object, false, object_site(graph, object));
        data_close(&page->data, '}');
    }
    page_close_list(page, 0);
}

/* Leaves out all but the first link of a list. Each retains nearly as much as the one before, so
 * they would crowd out everything else. */
static int64_t weigh_unless_link(const Snapshot *snapshot, ObjectIndex object) {
    const Classes *classes = &snapshot->classes;
    ObjectIndex holder = dominator_of(&snapshot->dominators, object);
    bool is_link = holder != NO_ID && classes->of.items[holder] == classes->of.items[object] &&
                   has_telling_class(classes, object);
    return is_link ? -1 : weigh_retained(snapshot, object);
}

/* An upvalue would only repeat the row of its value. */
static int64_t weigh_notable(const Snapshot *snapshot, ObjectIndex object) {
    bool is_upvalue = object_type(&snapshot->graph, object) == TYPE_UPVALUE;
    return is_upvalue ? -1 : weigh_unless_link(snapshot, object);
}

/* The heaviest few of each leading class, in one pass. An unused slot holds the state. */
static Status find_examples(const Snapshot *snapshot, const GroupTotals *classes,
                            Ranking *examples) {
    Ids slots = {0}; /* by class: where its examples end, or 0 */
    size_t count = classes->count < CLASSES_WITH_PATHS ? classes->count : CLASSES_WITH_PATHS;
    bool ready = VEC_EXTEND(&slots, pool_count(&snapshot->classes.names)) &&
                 VEC_EXTEND(examples, count * PATHS_OF_A_CLASS);
    for (uint32_t i = 0; ready && i < count; i++)
        slots.items[classes->items[i].group] = (i + 1) * PATHS_OF_A_CLASS;
    for (ObjectIndex object = 1; ready && object < snapshot->graph.objects.count; object++) {
        size_t end = slots.items[snapshot->classes.of.items[object]];
        Ranked ranked = {object, end ? weigh_unless_link(snapshot, object) : 0};
        for (size_t at = end ? end - PATHS_OF_A_CLASS : 0; at < end; at++) {
            Ranked held = examples->items[at];
            if (ranked.weight > held.weight) {
                examples->items[at] = ranked;
                ranked = held;
            }
        }
    }
    VEC_FREE(&slots);
    return ready ? STATUS_OK : ENOMEM;
}

static void put_classes(HeapPage *writer) {
    GroupTotals totals = {0};
    Ranking examples = {0};
    if (page_fail(writer->page, snapshot_total_classes(writer->snapshot, &totals)))
        page_fail(writer->page, find_examples(writer->snapshot, &totals, &examples));
    put_groups(writer, "classes", &totals, false);
    put_objects(writer, "examples", &examples);
    VEC_FREE(&totals);
    VEC_FREE(&examples);
}

static void put_largest(HeapPage *writer) {
    Ranking ranking = {0};
    page_fail(writer->page, objects_rank(writer->snapshot, span_of(""), weigh_notable,
                                         LARGEST_OBJECTS, &ranking));
    put_objects(writer, "largest", &ranking);
    VEC_FREE(&ranking);
}

static void put_owners(HeapPage *writer) {
    GroupTotals totals = {0};
    page_fail(writer->page, ownership_total(writer->snapshot, &totals));
    put_groups(writer, "owners", &totals, true);
    VEC_FREE(&totals);
}

/* `rows` gives each cluster's place in the table, so that a retainer can lead to its own row. */
static void put_retainers(HeapPage *writer, const Clusters *clusters, const Map *rows,
                          uint32_t cluster) {
    HtmlPage *page = writer->page;
    const uint32_t *first = &clusters->first_retentions.items[cluster];
    uint32_t at = first[0];
    page_open_list(page, "retainers", 0);
    for (; at < first[1] && at - first[0] < MOST_RETAINERS; at++) {
        const Retention *retention = &clusters->retentions.items[at];
        ShortString field = retention_field(writer->snapshot, retention);
        data_open(&page->data, NULL, '{');
        put_built(writer, "name",
                  retention_holder(writer->snapshot, clusters, retention, &writer->text));
        page_text(page, "field", short_string_span(&field));
        data_integer(&page->data, "references", retention->references);
        data_integer(&page->data, "cluster", map_get(rows, retention->holder));
        data_close(&page->data, '}');
    }
    page_close_list(page, first[1] - at);
}

static void put_clusters(HeapPage *writer) {
    HtmlPage *page = writer->page;
    Clusters clusters = {0};
    Map rows = {0};
    page_fail(page, clusters_compute(writer->snapshot, &clusters));
    size_t end = page_open_list(page, "clusters", (size_t)2 * ROOM_FOR_A_TABLE);
    for (uint32_t row = 0; has_room(writer, end, row, clusters.totals.count); row++)
        page_fail(page, map_put(&rows, clusters.totals.items[row].group, row) ? STATUS_OK : ENOMEM);
    size_t shown = 0;
    for (; has_room(writer, end, shown, clusters.totals.count); shown++) {
        const GroupTotal *total = &clusters.totals.items[shown];
        ObjectIndex example = clusters.examples.items[total->group];
        data_open(&page->data, NULL, '{');
        put_built(writer, "name",
                  cluster_name(writer->snapshot, &clusters, total->group, &writer->text));
        put_total(&page->data, total);
        heap_html_put_origin(writer, example, total->count > 1, clusters.sites.items[total->group]);
        put_retainers(writer, &clusters, &rows, total->group);
        data_close(&page->data, '}');
    }
    page_close_list(page, clusters.totals.count - shown);
    clusters_free(&clusters);
    map_free(&rows);
}

static void fill(const void *subject, HtmlPage *page) {
    static const char *const VIEWS[] = {
        [HEAP_SUMMARY] = "",          [HEAP_TYPES] = "types", [HEAP_CLASSES] = "classes",
        [HEAP_CLUSTERS] = "clusters", [HEAP_PATHS] = "paths", [HEAP_OWNERS] = "owners"};
    const HeapReport *report = subject;
    HeapPage writer = {page, report->snapshot};
    data_text(&page->data, "kind", "heap");
    data_text(&page->data, "view", VIEWS[report->view]);
    put_facts(page, "facts", &report->snapshot->graph);
    heap_record_types(&(HeapReport){report->snapshot, .limit = TYPE_COUNT}, &page->data, "types");
    heap_html_put_tree(&writer);
    put_classes(&writer);
    put_clusters(&writer);
    put_largest(&writer);
    put_owners(&writer);
    if (report->base) {
        put_facts(page, "base", &report->base->graph);
        heap_html_put_growth(&writer, report);
    }
    VEC_FREE(&writer.text);
}

void heap_write_html(const HeapReport *report, Sink *sink) {
    if (heap_prepare(report, NEED_ALL, sink))
        page_write(&HEAP_VIEWER, fill, report, sink);
}
