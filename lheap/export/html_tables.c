/* A snapshot's HTML page: its facts and its tables. */
#include "lheap/export/html.h"

#include "lheap/analysis/ownership.h"
#include "lheap/analysis/paths.h"
#include "lheap/analysis/search.h"
#include "lheap/export/circumstances.h"
#include "lheap/export/html_objects.h"
#include "lheap/export/records.h"

#include <errno.h>

enum { EXAMPLES_OF_A_CLASS = 5, MOSTLY_EMPTY_TABLES = 200 };

void heap_html_put_built(HeapPage *writer, const char *key, Status status) {
    page_fail(writer->page, status);
    page_text(writer->page, key, bytes_span(&writer->text));
    writer->text.count = 0;
}

void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site) {
    /* An exact path costs a walk of its whole length, which in a list is millions of steps. */
    enum { COSTLIEST_EXACT_PATH = 100000 };
    const Snapshot *snapshot = writer->snapshot;
    general |= snapshot->shortest_paths.costs.items[object] > COSTLIEST_EXACT_PATH;
    heap_html_put_built(writer, "path", path_text_of(snapshot, object, general, &writer->text));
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

void heap_html_put_total(Data *data, const GroupTotal *total) {
    heap_put_amounts(data, total->count, total->bytes, total->external);
    data_integer(data, "retained", total->retained);
}

static void put_groups(HeapPage *writer, const char *key, const GroupTotals *totals, bool owners) {
    HtmlPage *page = writer->page;
    size_t end = heap_html_open_list(writer, key, ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, totals->count); shown++) {
        const GroupTotal *total = &totals->items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name",
                  owners ? ownership_name(&writer->snapshot->graph, total->group)
                         : pool_get(&writer->snapshot->classes.names, total->group));
        heap_html_put_total(&page->data, total);
        data_close(&page->data, '}');
    }
    page_close_list(page, totals->count - shown);
}

/* The heaviest `limit` of the objects that `weigh` does not leave out. */
static void put_ranked(HeapPage *writer, const char *key, Weigher weigh, size_t limit) {
    const Snapshot *snapshot = writer->snapshot;
    Ranking ranking = {0};
    page_fail(writer->page, objects_rank(snapshot, span_of(""), weigh, limit, &ranking));
    size_t end = heap_html_open_list(writer, key, ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, ranking.count); shown++)
        data_integer(&writer->page->data, NULL,
                     heap_html_admit(writer, ranking.items[shown].object));
    size_t count = 0;
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object++)
        count += weigh(snapshot, object) >= 0;
    page_close_list(writer->page, count - shown);
    VEC_FREE(&ranking);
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
    return is_upvalue || object == STATE ? -1 : weigh_unless_link(snapshot, object);
}

/* The heaviest few of each listed class, in one pass. An unused slot holds the state. */
static Status find_examples(const Snapshot *snapshot, const GroupTotals *classes,
                            Ranking *examples) {
    Ids slots = {0}; /* by class: where its examples end, or 0 */
    size_t count = classes->count < MOST_ROWS ? classes->count : MOST_ROWS;
    bool ready = VEC_EXTEND(&slots, pool_count(&snapshot->classes.names)) &&
                 VEC_EXTEND(examples, count * EXAMPLES_OF_A_CLASS);
    for (uint32_t i = 0; ready && i < count; i++)
        slots.items[classes->items[i].group] = (i + 1) * EXAMPLES_OF_A_CLASS;
    for (ObjectIndex object = 1; ready && object < snapshot->graph.objects.count; object++) {
        size_t end = slots.items[snapshot->classes.of.items[object]];
        Ranked ranked = {object, end ? weigh_unless_link(snapshot, object) : 0};
        for (size_t at = end ? end - EXAMPLES_OF_A_CLASS : 0; at < end; at++) {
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

/* Every class gets its largest object before any gets its second. */
static void admit_examples(HeapPage *writer, const Ranking *examples) {
    size_t end = heap_html_allow(writer, ROOM_FOR_A_TABLE);
    for (size_t rank = 0; rank < EXAMPLES_OF_A_CLASS; rank++) {
        for (size_t at = rank; at < examples->count && heap_html_is_before(writer, end);
             at += EXAMPLES_OF_A_CLASS)
            heap_html_admit(writer, examples->items[at].object);
    }
}

static void put_classes(HeapPage *writer) {
    GroupTotals totals = {0};
    Ranking examples = {0};
    if (page_fail(writer->page, snapshot_total_classes(writer->snapshot, &totals)))
        page_fail(writer->page, find_examples(writer->snapshot, &totals, &examples));
    put_groups(writer, "classes", &totals, false);
    admit_examples(writer, &examples);
    VEC_FREE(&totals);
    VEC_FREE(&examples);
}

static void put_owners(HeapPage *writer) {
    GroupTotals totals = {0};
    page_fail(writer->page, ownership_total(writer->snapshot, &totals));
    put_groups(writer, "owners", &totals, true);
    VEC_FREE(&totals);
}

static void put_series(HtmlPage *page, const HeapReport *report) {
    enum { ROOM = 100 * KILOBYTE };
    size_t end = page_allow(page, ROOM);
    size_t count = report->series ? report->series_count : 2;
    put_facts(page, "base", &report->base->graph);
    data_integer(&page->data, "snapshots", (int64_t)count);
    data_open(&page->data, "between", '[');
    for (size_t i = 1; i + 1 < count && page_room(page, end); i++) {
        if (pool_count(&report->series[i]->graph.warnings))
            put_facts(page, NULL, &report->series[i]->graph);
    }
    data_close(&page->data, ']');
}

/* What the page opens with. */
static void put_view(HtmlPage *page, const HeapReport *report) {
    static const char *const TABS[] = {
        [HEAP_SUMMARY] = "",          [HEAP_TYPES] = "types",    [HEAP_CLASSES] = "classes",
        [HEAP_CLUSTERS] = "clusters", [HEAP_PATHS] = "paths",    [HEAP_OWNERS] = "owners",
        [HEAP_TREE] = "retained",     [HEAP_OBJECT] = "objects", [HEAP_FIND] = "objects"};
    data_text(&page->data, "view", TABS[report->view]);
    if (report->view == HEAP_FIND)
        page_text(page, "find", report->text);
    if (report->view == HEAP_OBJECT)
        data_integer(&page->data, "object",
                     (int64_t)object_id(&report->snapshot->graph, report->object));
}

/* The objects that the report asks for come before all others. */
static void admit_wanted(HeapPage *writer, const HeapReport *report) {
    size_t end = heap_html_allow(writer, ROOM_FOR_A_TABLE);
    Search search = {0};
    heap_html_admit_with_fields(writer, report->object, end);
    if (report->view == HEAP_FIND)
        page_fail(writer->page, search_run(writer->snapshot, report->text, MOST_ROWS, &search));
    for (size_t i = 0; i < search.found.count && heap_html_is_before(writer, end); i++)
        heap_html_admit(writer, search.found.items[i].object);
    search_free(&search);
}

/* The order is that of importance, since the objects that are admitted first get the most
 * references. */
static void put_tables(HeapPage *writer, const HeapReport *report) {
    if (report->base)
        heap_html_put_growth(writer, report);
    put_ranked(writer, "empty", weigh_waste, MOSTLY_EMPTY_TABLES);
    put_ranked(writer, "largest", weigh_notable, MOST_ROWS);
    heap_html_put_clusters(writer);
    put_classes(writer);
    put_owners(writer);
    heap_html_put_tree(writer);
}

static void fill(const void *subject, HtmlPage *page) {
    const HeapReport *report = subject;
    HeapPage writer = {page, report->snapshot};
    data_text(&page->data, "kind", "heap");
    put_view(page, report);
    put_facts(page, "facts", &report->snapshot->graph);
    if (report->base)
        put_series(page, report);
    heap_record_types(&(HeapReport){report->snapshot, .limit = TYPE_COUNT}, &page->data, "types");
    if (heap_html_open_objects(&writer)) {
        admit_wanted(&writer, report);
        put_tables(&writer, report);
        heap_html_admit_heaviest(&writer);
        heap_html_link_objects(&writer);
        heap_html_put_references(&writer);
        heap_html_put_objects(&writer);
    }
    heap_html_close_objects(&writer);
    VEC_FREE(&writer.text);
}

void heap_write_html(const HeapReport *report, Sink *sink) {
    if (heap_prepare(report, NEED_ALL, sink))
        page_write(&HEAP_VIEWER, fill, report, sink);
}
