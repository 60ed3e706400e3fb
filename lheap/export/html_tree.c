/* The dominator tree as the boxes of an icicle chart.
 *
 * Objects of one class that are held in one way under one box share a box. An object that is like a
 * box above it joins that one, so a list or a tree is one box however deep it is. */
#include "lheap/analysis/describe.h"
#include "lheap/export/html.h"

#include <errno.h>

enum { ROOM_FOR_BOXES = 2500 * KILOBYTE, BOXES_WITH_PATHS = 1000 };
enum { LONGEST_CYCLE = 6, DEEPEST_BOX = 64, MANY_BOXES = 1 << 18, NOTABLE_PART = 10000 };

/* Marks an object that has no box, and counts only towards what the marked box retains. */
#define FOLDED_INTO ((uint32_t)1 << 31)

typedef struct {
    uint64_t signature; /* of the way that its objects are held */
    StringId class_id;
    uint32_t parent;
    uint32_t depth;
    uint32_t example; /* the place of the member that retains most */
    bool is_chain;
    int64_t count;
    int64_t bytes;
    int64_t retained;
    int64_t external;
} Box;

typedef struct {
    const Snapshot *snapshot;
    VEC(Box) boxes; /* a parent comes before its children */
    Map box_ids;
    Ids box_of; /* by place */
} Chart;

/* Upvalue objects are stepped over, as in paths. */
static Step last_step(const Snapshot *snapshot, ObjectIndex object) {
    Step step = snapshot->shortest_paths.steps.items[object];
    if (step.from != STATE && edge_kind(&snapshot->graph, step.edge) == EDGE_VALUE)
        return snapshot->shortest_paths.steps.items[step.from];
    return step;
}

static uint32_t find_chain(const Chart *chart, const Box *wanted, bool by_class) {
    uint32_t id = wanted->parent;
    for (int step = 0; id && step < LONGEST_CYCLE; step++, id = chart->boxes.items[id].parent) {
        const Box *box = &chart->boxes.items[id];
        if (box->class_id == wanted->class_id && (by_class || box->signature == wanted->signature))
            return id;
    }
    return NO_ID;
}

/* NO_ID for lack of memory. */
static uint32_t choose_box(Chart *chart, uint32_t place) {
    const Snapshot *snapshot = chart->snapshot;
    const Dominated *tree = snapshot->dominators.tree.items;
    ObjectIndex object = tree[place].object;
    uint32_t parent = chart->box_of.items[tree[place].dominator];
    if (parent & FOLDED_INTO || object_type(&snapshot->graph, object) == TYPE_UPVALUE)
        return parent;
    Step step = last_step(snapshot, object);
    Box wanted = {edge_signature(snapshot, step.from, step.edge),
                  snapshot->classes.of.items[object], parent, chart->boxes.items[parent].depth + 1,
                  place};
    /* Closures are alike only if their code is. */
    if (object_type(&snapshot->graph, object) == TYPE_FUNCTION)
        wanted.signature = hash_word(wanted.signature, object_proto(&snapshot->graph, object));
    uint64_t key = hash_word(wanted.signature, (uint64_t)parent << 32 | wanted.class_id);
    uint32_t id = map_get(&chart->box_ids, key);
    if (id != NO_ID)
        return id;
    id = find_chain(chart, &wanted, has_telling_class(&snapshot->classes, object));
    if (id != NO_ID) {
        chart->boxes.items[id].is_chain = true;
        return id;
    }
    bool notable = tree[place].retained > tree[1].retained / NOTABLE_PART;
    if (wanted.depth > DEEPEST_BOX || (chart->boxes.count >= MANY_BOXES && !notable))
        return parent | FOLDED_INTO;
    id = (uint32_t)chart->boxes.count;
    return map_put(&chart->box_ids, key, id) && VEC_PUSH(&chart->boxes, wanted) ? id : NO_ID;
}

static void add_object(Chart *chart, uint32_t place, uint32_t id) {
    const Graph *graph = &chart->snapshot->graph;
    const Dominated *tree = chart->snapshot->dominators.tree.items;
    ObjectIndex object = tree[place].object;
    Box *box = &chart->boxes.items[id & ~FOLDED_INTO];
    chart->box_of.items[place] = id;
    box->retained += object_bytes(graph, object);
    box->external += object_external(graph, object);
    if (id & FOLDED_INTO)
        return;
    box->bytes += object_bytes(graph, object);
    if (object_type(graph, object) == TYPE_UPVALUE)
        return;
    box->count++;
    box->example = tree[place].retained > tree[box->example].retained ? place : box->example;
}

static Status build(Chart *chart, Weights *ranking) {
    size_t places = chart->snapshot->dominators.tree.count;
    if (!VEC_LARGE(&chart->box_of, places) || !VEC_PUSH(&chart->boxes, ((Box){.example = 1})))
        return ENOMEM;
    for (uint32_t place = 1; place < places; place++) {
        uint32_t id = place == 1 ? 0 : choose_box(chart, place);
        if (id == NO_ID)
            return ENOMEM;
        add_object(chart, place, id);
    }
    if (!VEC_EXTEND(ranking, chart->boxes.count))
        return ENOMEM;
    for (uint32_t id = (uint32_t)chart->boxes.count; id-- > 0;) {
        const Box *box = &chart->boxes.items[id];
        ranking->items[id] = (Weighed){(double)(box->retained + box->external), id};
        chart->boxes.items[box->parent].retained += id ? box->retained : 0;
        chart->boxes.items[box->parent].external += id ? box->external : 0;
    }
    page_rank(ranking);
    return STATUS_OK;
}

static void put_names(HeapPage *writer, const Box *box, ObjectIndex example) {
    const Snapshot *snapshot = writer->snapshot;
    ObjectType type = object_type(&snapshot->graph, example);
    ShortString scratch = {0};
    ShortString edge = {0};
    if (example != STATE) {
        Step step = last_step(snapshot, example);
        edge = describe_edge(snapshot, step.from, step.edge, box->count > 1);
    }
    page_text(writer->page, "edge", short_string_span(&edge));
    bool by_name = type == TYPE_FUNCTION || (box->count == 1 && type != TYPE_STRING);
    page_text(writer->page, "name",
              by_name ? describe_object(snapshot, example, &scratch)
                      : class_name(&snapshot->classes, example));
    data_text(&writer->page->data, "type", TYPE_NAMES[type]);
}

static void put_box(HeapPage *writer, const Box *box, int64_t parent_row, bool with_path) {
    Data *data = &writer->page->data;
    ObjectIndex example = writer->snapshot->dominators.tree.items[box->example].object;
    data_open(data, NULL, '{');
    data_integer(data, "parent", parent_row);
    put_names(writer, box, example);
    data_integer(data, "count", box->count);
    data_integer(data, "bytes", box->bytes);
    data_integer(data, "retained", box->retained);
    data_integer(data, "external", box->external);
    if (box->is_chain)
        data_boolean(data, "isChain", true);
    if (with_path)
        heap_html_put_origin(writer, example, box->count > 1,
                             object_site(&writer->snapshot->graph, example));
    data_close(data, '}');
}

void heap_html_put_tree(HeapPage *writer) {
    HtmlPage *page = writer->page;
    Chart chart = {writer->snapshot};
    Weights ranking = {0};
    Ids rows = {0}; /* by box */
    page_fail(page, build(&chart, &ranking));
    page_fail(page, VEC_EXTEND(&rows, ranking.count) ? STATUS_OK : ENOMEM);
    size_t end = page_open_list(page, "boxes", ROOM_FOR_BOXES);
    uint32_t row = 0;
    for (; row < rows.count && page_room(page, end); row++) {
        const Box *box = &chart.boxes.items[ranking.items[row].id];
        rows.items[ranking.items[row].id] = row;
        put_box(writer, box, row ? (int64_t)rows.items[box->parent] : -1,
                row && row < BOXES_WITH_PATHS);
    }
    page_close_list(page, ranking.count - row);
    VEC_FREE(&chart.boxes);
    VEC_FREE(&chart.box_of);
    map_free(&chart.box_ids);
    VEC_FREE(&ranking);
    VEC_FREE(&rows);
}
