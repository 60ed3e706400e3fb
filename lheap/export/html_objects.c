/* The rows of a page's objects, and the paths that tie them to the state. */
#include "lheap/export/html_objects.h"

#include "lheap/analysis/paths.h"
#include "lheap/model/parts.h"

#include <errno.h>

enum { LONGEST_STRING = 500 };

/* Of a long path, the nearest steps are kept, and beyond them those that are of a new kind. */
enum { NEAREST_STEPS = 12, MOST_STEPS = 48 };

/* Stands in the rehearsal for an index or a count that is known only later. */
enum { LATE_CELL = 99999 };

static Status count_rehearsed(void *context, Span bytes) {
    HtmlPage *rehearsal = context;
    rehearsal->drained += bytes.size;
    return STATUS_OK;
}

static int64_t add_text(HeapPage *writer, Span text) {
    size_t known = pool_count(&writer->texts);
    StringId id = pool_intern(&writer->texts, text);
    if (id == known)
        page_text(&writer->rehearsal, NULL, text);
    return page_fail(writer->page, id == NO_ID ? ENOMEM : STATUS_OK) ? id : 0;
}

/* Adds `writer->text`, whose building gave `status`, with an ending. */
static int64_t add_built(HeapPage *writer, Status status, const char *ending) {
    page_fail(writer->page, status ? status : sink_to_vec(&writer->text.any, span_of(ending)));
    int64_t id = add_text(writer, bytes_span(&writer->text));
    writer->text.count = 0;
    return id;
}

static int64_t name_object(HeapPage *writer, ObjectIndex object) {
    ShortString scratch = {0};
    Span name = describe_object(writer->snapshot, object, &scratch);
    Span start = text_start(name, LONGEST_STRING);
    if (start.size == name.size && !object_text_lacks_its_end(&writer->snapshot->graph, object))
        return add_text(writer, name);
    return add_built(writer, start.size ? sink_to_vec(&writer->text.any, start) : STATUS_OK, "...");
}

int64_t heap_html_name_edge(HeapPage *writer, Step step) {
    /* A weak table's path is walked for each of its keys, so it must be short. */
    enum { COSTLIEST_WEAK_TABLE = 100 };
    const Snapshot *snapshot = writer->snapshot;
    ObjectIndex table = ephemeron_table(&snapshot->graph, step.edge);
    if (table == NO_ID || table == step.from) {
        ShortString words = describe_edge(snapshot, step.from, step.edge, false);
        return add_text(writer, short_string_span(&words));
    }
    if (snapshot->shortest_paths.costs.items[table] > COSTLIEST_WEAK_TABLE)
        return add_text(writer, span_of("weak table[key]"));
    return add_built(writer, path_text_of(snapshot, table, false, &writer->text), "[key]");
}

static int64_t name_site(HeapPage *writer, Site site) {
    if (site.function == NO_ID)
        return 0;
    ShortString place = describe_site(&writer->snapshot->graph, site);
    return add_text(writer, short_string_span(&place));
}

int64_t heap_html_mention(HeapPage *writer, ObjectIndex object) {
    if (object == NO_ID || writer->page->data.sink->status)
        return -1;
    if (writer->entry_of.items[object])
        return writer->entry_of.items[object] - 1;
    const Snapshot *snapshot = writer->snapshot;
    const Graph *graph = &snapshot->graph;
    ObjectType type = object_type(graph, object);
    PageEntry entry = {object};
    entry.cells[CELL_ID] = (int64_t)object_id(graph, object);
    entry.cells[CELL_TYPE] = add_text(writer, span_of(TYPE_NAMES[type]));
    entry.cells[CELL_CLASS] = add_text(writer, class_name(&snapshot->classes, object));
    entry.cells[CELL_NAME] = name_object(writer, object);
    entry.cells[CELL_BYTES] = object_bytes(graph, object);
    entry.cells[CELL_RETAINED] = retained_bytes(graph, &snapshot->dominators, object);
    entry.cells[CELL_EXTERNAL] = retained_external(graph, &snapshot->dominators, object);
    if (!is_live(&snapshot->shortest_paths, object))
        entry.cells[CELL_FLAGS] |= IS_GARBAGE;
    if (type == TYPE_UPVALUE && object_follow(graph, object, EDGE_VALUE) != NO_ID)
        entry.cells[CELL_FLAGS] |= IS_STEPPED_OVER;
    if (!page_fail(writer->page, VEC_PUSH(&writer->entries, entry) ? STATUS_OK : ENOMEM))
        return -1;
    page_number_list(&writer->rehearsal, NULL, entry.cells, CELLS_OF_A_MENTION);
    writer->entry_of.items[object] = (uint32_t)writer->entries.count;
    return (int64_t)writer->entries.count - 1;
}

static bool has_holder(const Snapshot *snapshot, ObjectIndex object) {
    return object != STATE && is_live(&snapshot->shortest_paths, object);
}

static void rehearse_details(HeapPage *writer, PageEntry entry) {
    size_t fields = object_edge_count(&writer->snapshot->graph, entry.object);
    entry.cells[CELL_HOLDER] = LATE_CELL;
    entry.cells[CELL_RETAINERS_LEFT_OUT] = LATE_CELL;
    entry.cells[CELL_FIELDS_LEFT_OUT] = (int64_t)fields;
    entry.cells[CELL_BYTES_LEFT_OUT] =
        fields ? entry.cells[CELL_RETAINED] + entry.cells[CELL_EXTERNAL] : 0;
    page_numbers(&writer->rehearsal, entry.cells + CELLS_OF_A_MENTION,
                 CELL_COUNT - CELLS_OF_A_MENTION);
}

static void admit_alone(HeapPage *writer, ObjectIndex object) {
    const Snapshot *snapshot = writer->snapshot;
    const Graph *graph = &snapshot->graph;
    int64_t index = heap_html_mention(writer, object);
    int64_t dominator = heap_html_mention(writer, snapshot_dominator(snapshot, object));
    if (index < 0 || writer->entries.items[index].is_admitted)
        return;
    PageEntry *entry = &writer->entries.items[index];
    Site site = object_site(graph, object);
    entry->is_admitted = true;
    entry->cells[CELL_UNUSED] = parts_spare(graph, object);
    entry->cells[CELL_DOMINATOR] = dominator;
    entry->cells[CELL_HOLDER] = -1;
    entry->cells[CELL_SITE] = name_site(writer, site);
    if (site.function != NO_ID)
        entry->cells[CELL_CALLER] =
            name_site(writer, sites_caller(graph->allocations, graph->sites.items[object]));
    if (has_holder(snapshot, object))
        entry->cells[CELL_STEP] = heap_html_name_edge(writer, snapshot_last_step(snapshot, object));
    rehearse_details(writer, *entry);
    writer->set_aside += heap_html_room_for_fields(graph, object);
}

typedef struct {
    uint64_t signatures[MOST_STEPS];
    size_t count;
} KeptSteps;

/* Whether the object that a step leads to is worth admitting. */
static bool keep_step(const Snapshot *snapshot, KeptSteps *kept, Step step) {
    if (kept->count == MOST_STEPS)
        return false;
    uint64_t signature = edge_signature(snapshot, step.from, step.edge);
    for (size_t i = kept->count; kept->count >= NEAREST_STEPS && i-- > 0;) {
        if (kept->signatures[i] == signature)
            return false;
    }
    kept->signatures[kept->count++] = signature;
    return true;
}

/* The walk ends where it meets an earlier one, and admits the object there. So paths fork only at
 * admitted objects, and no step is walked twice, here or in heap_html_link_objects. */
int64_t heap_html_admit(HeapPage *writer, ObjectIndex object) {
    const Snapshot *snapshot = writer->snapshot;
    if (object == NO_ID || writer->page->data.sink->status)
        return -1;
    KeptSteps kept = {0};
    ObjectIndex at = object;
    while (!writer->is_passed.items[at] && has_holder(snapshot, at)) {
        Step step = snapshot_last_step(snapshot, at);
        writer->is_passed.items[at] = true;
        if (keep_step(snapshot, &kept, step))
            admit_alone(writer, at);
        at = step.from;
    }
    admit_alone(writer, at);
    return heap_html_mention(writer, object);
}

int64_t heap_html_admit_with_fields(HeapPage *writer, ObjectIndex object, size_t end) {
    enum { FIRST_FIELDS = 24 };
    const Graph *graph = &writer->snapshot->graph;
    int64_t index = heap_html_admit(writer, object);
    EACH_EDGE (graph, object, edge) {
        if (edge - graph->first_edges.items[object] == FIRST_FIELDS ||
            !heap_html_is_before(writer, end))
            break;
        heap_html_admit(writer, edge_value(graph, edge));
    }
    return index;
}

static void link_entry(HeapPage *writer, PageEntry *entry) {
    const Graph *graph = &writer->snapshot->graph;
    Step last = snapshot_last_step(writer->snapshot, entry->object);
    Step step = last;
    while (!heap_html_admitted(writer, step.from)) {
        step = snapshot_last_step(writer->snapshot, step.from);
        entry->cells[CELL_SKIPPED]++;
        if (edge_kind(graph, step.edge) != edge_kind(graph, last.edge) ||
            edge_name(graph, step.edge) != edge_name(graph, last.edge))
            entry->cells[CELL_FLAGS] |= SKIPS_UNLIKE_STEPS;
    }
    entry->cells[CELL_HOLDER] = writer->entry_of.items[step.from] - 1;
}

void heap_html_link_objects(HeapPage *writer) {
    for (size_t i = 0; i < writer->entries.count && !writer->page->data.sink->status; i++) {
        PageEntry *entry = &writer->entries.items[i];
        if (entry->is_admitted && has_holder(writer->snapshot, entry->object))
            link_entry(writer, entry);
    }
}

void heap_html_put_objects(HeapPage *writer) {
    HtmlPage *page = writer->page;
    data_open(&page->data, "objects", '[');
    for (size_t i = 0; i < writer->entries.count; i++) {
        const PageEntry *entry = &writer->entries.items[i];
        page_number_list(page, NULL, entry->cells,
                         entry->is_admitted ? CELL_COUNT : CELLS_OF_A_MENTION);
    }
    data_close(&page->data, ']');
    data_open(&page->data, "texts", '[');
    for (StringId id = 0; id < pool_count(&writer->texts); id++)
        page_text(page, NULL, pool_get(&writer->texts, id));
    data_close(&page->data, ']');
}

bool heap_html_open_objects(HeapPage *writer) {
    size_t count = writer->snapshot->graph.objects.count;
    writer->rehearsal.data.sink = sink_new(count_rehearsed, &writer->rehearsal);
    bool ready = writer->rehearsal.data.sink && VEC_LARGE(&writer->entry_of, count) &&
                 VEC_LARGE(&writer->is_passed, count);
    if (!page_fail(writer->page, ready ? STATUS_OK : ENOMEM))
        return false;
    add_text(writer, span_of(""));
    return heap_html_admit(writer, STATE) == 0;
}

void heap_html_close_objects(HeapPage *writer) {
    free(writer->rehearsal.data.sink);
    pool_free(&writer->texts);
    VEC_FREE(&writer->entries);
    VEC_FREE(&writer->entry_of);
    VEC_FREE(&writer->is_passed);
}
