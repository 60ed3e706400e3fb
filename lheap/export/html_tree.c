/* The dominator tree as the boxes of an icicle chart. */
#include "lheap/analysis/retained_tree.h"
#include "lheap/export/html_objects.h"
#include "lheap/export/records.h"

#include <errno.h>

enum { ROOM_FOR_BOXES = 2500 * KILOBYTE, BOXES_WITH_PATHS = 1000 };

static void put_box(HeapPage *writer, const RetainedTree *tree, const Box *box, int64_t parent_row,
                    bool with_path) {
    const Graph *graph = &writer->snapshot->graph;
    Data *data = &writer->page->data;
    ObjectIndex example = box_example(tree, box);
    ShortString edge = box_edge(tree, box);
    ShortString scratch = {0};
    data_open(data, NULL, '{');
    data_integer(data, "parent", parent_row);
    page_text(writer->page, "edge", short_string_span(&edge));
    page_text(writer->page, "name", box_name(tree, box, &scratch));
    data_text(data, "type", TYPE_NAMES[object_type(graph, example)]);
    heap_put_amounts(data, box->count, box->bytes, box->external);
    data_integer(data, "retained", box->retained);
    data_integer(data, "object", heap_html_admit(writer, example));
    if (box->is_chain)
        data_boolean(data, "isChain", true);
    if (with_path)
        heap_html_put_origin(writer, example, box->count > 1, object_site(graph, example));
    data_close(data, '}');
}

static Status rank_boxes(const RetainedTree *tree, Weights *ranking) {
    if (!VEC_EXTEND(ranking, tree->boxes.count))
        return ENOMEM;
    for (uint32_t id = 0; id < tree->boxes.count; id++) {
        const Box *box = &tree->boxes.items[id];
        ranking->items[id] = (Weighed){(double)(box->retained + box->external), id};
    }
    page_rank(ranking);
    return STATUS_OK;
}

void heap_html_put_tree(HeapPage *writer) {
    HtmlPage *page = writer->page;
    RetainedTree tree = {writer->snapshot};
    Weights ranking = {0};
    Ids rows = {0}; /* by box */
    if (page_fail(page, retained_tree_build(&tree)))
        page_fail(page, rank_boxes(&tree, &ranking));
    page_fail(page, VEC_EXTEND(&rows, ranking.count) ? STATUS_OK : ENOMEM);
    size_t end = heap_html_open_list(writer, "boxes", ROOM_FOR_BOXES);
    uint32_t row = 0;
    for (; row < rows.count && (!row || heap_html_is_before(writer, end)); row++) {
        const Box *box = &tree.boxes.items[ranking.items[row].id];
        rows.items[ranking.items[row].id] = row;
        put_box(writer, &tree, box, row ? (int64_t)rows.items[box->parent] : -1,
                row && row < BOXES_WITH_PATHS);
    }
    page_close_list(page, ranking.count - row);
    retained_tree_free(&tree);
    VEC_FREE(&ranking);
    VEC_FREE(&rows);
}
