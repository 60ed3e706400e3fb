/* The references of a page's objects, as one list that gives both their fields and their retainers.
 * The last step of an object's best path is in its own row already, and is not repeated here. */
#include "core/base/units.h"
#include "lheap/analysis/describe.h"
#include "lheap/analysis/objects.h"
#include "lheap/export/html_objects.h"

#include <errno.h>

/* So many retainers of an object are listed even if they must be mentioned for it. */
enum { FIRST_RETAINERS = 8 };

/* The tables' objects were admitted first, and are the likeliest to be opened. */
enum { OBJECTS_WITH_FIRST_RETAINERS = 10000 };

typedef enum { STRONG, WEAK, WHILE_KEY_LIVES } Strength;

typedef struct {
    HeapPage *writer;
    const Graph *graph;
    VEC(uint8_t) written; /* a bit for each edge */
} Lister;

/* What an edge leads to, past an upvalue that holds an object. */
static ObjectIndex end_of(const Graph *graph, EdgeIndex edge) {
    EdgeKind kind = edge_kind(graph, edge);
    ObjectIndex target = edge_target(graph, edge);
    ObjectIndex value = kind == EDGE_UPVALUE || kind == EDGE_OPEN_UPVALUE
                            ? object_follow(graph, target, EDGE_VALUE)
                            : NO_ID;
    return value == NO_ID ? target : value;
}

/* A best path may take an ephemeron by the table's edge, which then stands for the key's. */
static bool is_last_step(const Snapshot *snapshot, Step step, ObjectIndex to) {
    if (to == STATE || !is_live(&snapshot->shortest_paths, to))
        return false;
    const Graph *graph = &snapshot->graph;
    Step last = snapshot_last_step(snapshot, to);
    if (last.from != step.from || last.edge == step.edge)
        return last.from == step.from;
    return edge_kind(graph, step.edge) == EDGE_EPHEMERON &&
           ephemeron_table(graph, last.edge) == edge_name(graph, step.edge);
}

static bool is_in_row(const HeapPage *writer, Step step, ObjectIndex to) {
    const PageEntry *entry = heap_html_admitted(writer, to);
    return entry && !entry->cells[CELL_SKIPPED] && is_last_step(writer->snapshot, step, to);
}

static bool is_listed(const Lister *lister, Step step) {
    return lister->written.items[step.edge / 8] >> step.edge % 8 & 1 ||
           is_in_row(lister->writer, step, end_of(lister->graph, step.edge));
}

/* Changes the number of an object's retainers that the page leaves out. Returns the new number, or
 * 0 if this reference is not counted. An upvalue is not, since its closures stand for it. */
static int64_t count_left_out(const Lister *lister, Step step, ObjectIndex to, int change) {
    PageEntry *entry = heap_html_admitted(lister->writer, to);
    if (!entry || edge_kind(lister->graph, step.edge) == EDGE_VALUE ||
        is_in_row(lister->writer, step, to))
        return 0;
    return entry->cells[CELL_RETAINERS_LEFT_OUT] += change;
}

static void put_reference(Lister *lister, Step step, ObjectIndex to) {
    HeapPage *writer = lister->writer;
    bool retains = edge_retains(lister->graph, &writer->snapshot->shortest_paths, step.edge);
    int64_t cells[4];
    cells[0] = heap_html_mention(writer, step.from);
    cells[1] = heap_html_mention(writer, to);
    cells[2] = heap_html_name_edge(writer, step);
    cells[3] = edge_is_conditional(lister->graph, step.edge) ? WHILE_KEY_LIVES
               : retains                                     ? STRONG
                                                             : WEAK;
    page_numbers(writer->page, cells, COUNT_OF(cells));
}

/* An upvalue that is stepped over still lists its own closures. */
static void put_edge(Lister *lister, Step step) {
    ObjectIndex target = edge_target(lister->graph, step.edge);
    ObjectIndex end = end_of(lister->graph, step.edge);
    if (is_listed(lister, step))
        return;
    lister->written.items[step.edge / 8] |= (uint8_t)(1 << step.edge % 8);
    put_reference(lister, step, end);
    count_left_out(lister, step, end, -1);
    if (target != end && heap_html_admitted(lister->writer, target) &&
        !is_in_row(lister->writer, step, target)) {
        put_reference(lister, step, target);
        count_left_out(lister, step, target, -1);
    }
}

/* Counts every retainer as left out, until it is written. */
static void put_first_retainers(Lister *lister, size_t end) {
    const Graph *graph = lister->graph;
    const uint32_t *entry_of = lister->writer->entry_of.items;
    uint8_t written[OBJECTS_WITH_FIRST_RETAINERS] = {0};
    for (ObjectIndex from = 0; from < graph->objects.count; from++) {
        EACH_EDGE (graph, from, edge) {
            Step step = {from, edge};
            ObjectIndex to = end_of(graph, edge);
            if (to != edge_target(graph, edge))
                count_left_out(lister, step, edge_target(graph, edge), 1);
            if (count_left_out(lister, step, to, 1) && entry_of[to] < COUNT_OF(written) &&
                written[entry_of[to]] < FIRST_RETAINERS &&
                heap_html_is_before(lister->writer, end)) {
                written[entry_of[to]]++;
                put_edge(lister, step);
            }
        }
    }
}

static void put_heaviest_fields(Lister *lister, ObjectIndex from, size_t end) {
    struct {
        EdgeIndex edge;
        int64_t weight;
    } heaviest[HEAVIEST_FIELDS + 1];
    size_t count = 0;
    EACH_EDGE (lister->graph, from, edge) {
        int64_t weight = weigh_retained(lister->writer->snapshot, end_of(lister->graph, edge));
        size_t at = count;
        for (; at && heaviest[at - 1].weight < weight; at--)
            heaviest[at] = heaviest[at - 1];
        heaviest[at].edge = edge;
        heaviest[at].weight = weight;
        count += count < HEAVIEST_FIELDS;
    }
    for (size_t i = 0; i < count && heap_html_is_before(lister->writer, end); i++)
        put_edge(lister, (Step){from, heaviest[i].edge});
}

static void put_fields_within(Lister *lister, ObjectIndex from, size_t end) {
    EACH_EDGE (lister->graph, from, edge) {
        if (heap_html_admitted(lister->writer, end_of(lister->graph, edge)) &&
            heap_html_is_before(lister->writer, end))
            put_edge(lister, (Step){from, edge});
    }
}

static void put_for_each(Lister *lister, void (*put)(Lister *, ObjectIndex, size_t), size_t end) {
    const HeapPage *writer = lister->writer;
    for (size_t i = 0; i < writer->entries.count && heap_html_is_before(writer, end); i++) {
        if (writer->entries.items[i].is_admitted)
            put(lister, writer->entries.items[i].object, end);
    }
}

/* A field's bytes count only where its best path comes through, so none count twice. */
static void count_fields_left_out(const Lister *lister, PageEntry *entry) {
    const Snapshot *snapshot = lister->writer->snapshot;
    EACH_EDGE (lister->graph, entry->object, edge) {
        Step step = {entry->object, edge};
        ObjectIndex to = end_of(lister->graph, edge);
        if (is_listed(lister, step))
            continue;
        int64_t *bytes = &entry->cells[CELL_BYTES_LEFT_OUT];
        entry->cells[CELL_FIELDS_LEFT_OUT]++;
        if (is_last_step(snapshot, step, to))
            *bytes = smaller(*bytes + larger(weigh_retained(snapshot, to), 0), MAX_EXTERNAL_TOTAL);
    }
}

/* Where a number of eighths of the remaining room ends. */
static size_t allow_eighths(const HeapPage *writer, size_t eighths) {
    size_t used = heap_html_used(writer);
    return used < END_OF_REFERENCES ? used + (END_OF_REFERENCES - used) / 8 * eighths : 0;
}

void heap_html_put_references(HeapPage *writer) {
    Lister lister = {writer, &writer->snapshot->graph};
    bool ready = VEC_LARGE(&lister.written, lister.graph->edges.count / 8 + 1);
    data_open(&writer->page->data, "references", '[');
    if (page_fail(writer->page, ready ? STATUS_OK : ENOMEM)) {
        put_first_retainers(&lister, allow_eighths(writer, 1));
        put_for_each(&lister, put_heaviest_fields, allow_eighths(writer, 7));
        put_for_each(&lister, put_fields_within, allow_eighths(writer, 8));
        for (size_t i = 0; i < writer->entries.count; i++) {
            if (writer->entries.items[i].is_admitted)
                count_fields_left_out(&lister, &writer->entries.items[i]);
        }
    }
    data_close(&writer->page->data, ']');
    VEC_FREE(&lister.written);
}
