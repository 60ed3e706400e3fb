/* The dominator tree, in the rows that say most. */
#include "core/profile/tree_rows.h"
#include "lheap/analysis/retained_tree.h"
#include "lheap/export/text.h"

#include <errno.h>

/* The boxes as a call tree, in which a box's id is both its node and its function. */
static Status outline_boxes(const RetainedTree *tree, Outline *outline) {
    CallTree boxes = {0};
    bool ready =
        VEC_EXTEND(&boxes.nodes, tree->boxes.count) && VEC_EXTEND(&boxes.cells, tree->boxes.count);
    for (uint32_t id = 0; ready && id < tree->boxes.count; id++) {
        const Box *box = &tree->boxes.items[id];
        boxes.nodes.items[id] = (Node){box->parent, id};
        boxes.cells.items[id] = (Cell){id, .values = {box->retained + box->external}};
        boxes.cells.items[box->parent].values[0] -= id ? box->retained + box->external : 0;
    }
    Status status = ready ? query_outline_of_tree(&boxes, 0, outline) : ENOMEM;
    tree_free(&boxes);
    return status;
}

/* The steps of a chain, joined as in a path. */
static void append_steps(TextTable *grid, const RetainedTree *tree, const Outline *outline,
                         TreeRow row) {
    for (uint32_t at = row.first; at <= row.last;) {
        const Branch *branch = &outline->items[at];
        bool is_on_the_way = row.last < at + branch->size;
        if (is_on_the_way) {
            ShortString edge = box_edge(tree, &tree->boxes.items[branch->node]);
            bool is_suffix = edge.bytes[0] == '.' || edge.bytes[0] == '[';
            text_table_append_short(grid, at == row.first || is_suffix ? "" : " -> ", edge, "");
        }
        at += is_on_the_way ? 1 : branch->size;
    }
}

static void add_row(TextTable *grid, HeapText *page, const RetainedTree *tree,
                    const Outline *outline, TreeRow row) {
    const Box *box = &tree->boxes.items[outline->items[row.last].node];
    ShortString scratch = {0};
    heap_text_add_id(grid, page, box_example(tree, box));
    heap_text_add_share(grid, page, box->retained);
    if (page->snapshot->graph.external_bytes)
        text_table_short_cell(grid, box->external ? units_bytes(box->external) : (ShortString){0});
    text_table_short_cell(grid, units_count(box->count));
    text_table_cell(grid, span_of(""));
    for (uint32_t level = 1; level < row.depth; level++)
        text_table_append(grid, span_of("  "));
    /* An object that several others keep alive is dominated only by the state, so it is at the top
     * level. Its last step alone would say little, so it gets a path. */
    if (row.depth == 1)
        text_table_append(
            grid, heap_text_take(page, path_brief_text_of(page->snapshot, box_example(tree, box),
                                                          box->count > 1, &page->text)));
    else
        append_steps(grid, tree, outline, row);
    text_table_append(grid, span_of(": "));
    text_table_append(grid, box_name(tree, box, &scratch));
    text_table_append(grid, span_of(box->is_chain ? ", linked" : ""));
}

void heap_text_put_tree(HeapText *page) {
    RetainedTree tree = {page->snapshot};
    Outline outline = {0};
    TreeRows rows = {0};
    Status status = retained_tree_build(&tree);
    if (!status)
        status = outline_boxes(&tree, &outline);
    if (!status)
        status = tree_rows_choose(&outline, TREE_FROM_CALLERS, page->limit, &rows);
    sink_fail(page->sink, status);
    if (!status) {
        const char *subject = "Objects, and what only they keep alive";
        bool has_external = page->snapshot->graph.external_bytes;
        TextTable grid = {.alignment = has_external ? "rrrrrl" : "rrrrl"};
        text_table_row(&grid,
                       has_external
                           ? (const char *[]){"Id", "Retained", "", "Outside Lua", "Count", subject}
                           : (const char *[]){"Id", "Retained", "", "Count", subject});
        for (size_t i = 0; i < rows.count; i++)
            add_row(&grid, page, &tree, &outline, rows.items[i]);
        text_table_finish(&grid, tree_rows_left_out(&outline, &rows), page->sink);
    }
    retained_tree_free(&tree);
    VEC_FREE(&outline);
    VEC_FREE(&rows);
}
