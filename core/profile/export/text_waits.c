/* Where suspended coroutines wait. They nearly all stand in coroutine.yield, and often in one
 * wrapper of it, so a row is the line that yields together with its nearest Lua callers. */
#include "core/base/units.h"
#include "core/profile/export/text.h"
#include "core/profile/noise.h"

#include <errno.h>

enum { CALLERS_SHOWN = 3 };

/* In `waits`, a node's path is the outermost function shown first, and the yielding one last. */
static NodeId wait_node(const Profile *profile, const NodeId *lua_nodes, NodeId node,
                        CallTree *waits) {
    const Node *nodes = profile->tree.nodes.items;
    FunctionId chain[1 + CALLERS_SHOWN];
    size_t count = 0;
    for (NodeId at = lua_nodes[node] ? lua_nodes[node] : node; at && count < COUNT_OF(chain);
         at = lua_nodes[nodes[at].parent])
        chain[count++] = nodes[at].function;
    NodeId found = ROOT;
    while (count)
        found = tree_child(waits, found, chain[--count]);
    return found;
}

static int compare_waits(const void *left, const void *right) {
    const Cell *a = left;
    const Cell *b = right;
    int order = descending(llabs(a->values[0]), llabs(b->values[0]));
    order = order ? order : descending(b->node, a->node);
    return order ? order : descending(b->line, a->line);
}

/* Each cell of `waits` is a row, with its amount first. */
static Status find_waits(const Profile *profile, size_t metric, CallTree *waits) {
    NodeId *lua_nodes = tree_init(waits, MEMORY_HEAP) ? NULL : query_line_owners(profile);
    if (!lua_nodes)
        return ENOMEM;
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        CellId row =
            tree_cell(waits, wait_node(profile, lua_nodes, cell->node, waits), cell->line, 0);
        if (row != NO_ID)
            waits->cells.items[row].values[0] += cell->values[metric];
    }
    free(lua_nodes);
    VEC_SORT(&waits->cells, compare_waits);
    while (waits->cells.count && cell_is_empty(&waits->cells.items[waits->cells.count - 1]))
        waits->cells.count--;
    return waits->failure;
}

static uint64_t wait_key(const Profile *profile, const CallTree *waits, const Cell *row) {
    uint64_t key = row->line;
    for (NodeId at = row->node; at != ROOT; at = waits->nodes.items[at].parent)
        key = hash_word(key, profile_function_key(profile, waits->nodes.items[at].function));
    return key;
}

static Status list_amounts(const Profile *run, const void *report, Noise *noise) {
    CallTree waits;
    Status status = find_waits(run, ((const Report *)report)->metric, &waits);
    for (size_t i = 0; i < waits.cells.count && !status; i++)
        noise_add(noise, wait_key(run, &waits, &waits.cells.items[i]),
                  waits.cells.items[i].values[0]);
    tree_free(&waits);
    return status;
}

static void add_wait(TextTable *grid, const Profile *profile, const CallTree *waits,
                     const Cell *row) {
    Function yielding = profile_function(profile, waits->nodes.items[row->node].function);
    text_table_cell(grid, span_of(""));
    for (NodeId at = row->node; at != ROOT; at = waits->nodes.items[at].parent) {
        Function function = profile_function(profile, waits->nodes.items[at].function);
        Span name = profile_string(profile, function.name);
        text_table_append(grid, span_of(at == row->node ? "" : " < "));
        text_table_append(grid, name);
        /* Handlers often have only a placeholder such as (anonymous) for a name. */
        if (at != row->node && function.line && span_starts_with(name, span_of("("))) {
            text_table_append(grid, span_of(" "));
            text_table_append(grid, span_after_last(profile_string(profile, function.source), "/"));
            text_table_append_short(grid, ":", units_decimal(function.line & ~REMOVED_LINE, 0), "");
        }
    }
    text_add_place(grid, profile, yielding.source, row->line ? row->line : yielding.line);
}

void text_put_waits(const Report *report, size_t limit, Sink *sink) {
    CallTree waits;
    Noise noise;
    sink_fail(sink, find_waits(report->profile, report->metric, &waits));
    sink_fail(sink, noise_measure(report->profile, list_amounts, report, &noise));
    if (!sink->status && waits.cells.count) {
        TextTable grid = {.alignment = "rrlp"};
        text_table_row(&grid, (const char *[]){"Suspended", "", "In function < caller", "Line"});
        size_t shown = waits.cells.count < limit ? waits.cells.count : limit;
        for (size_t i = 0; i < shown; i++) {
            const Cell *row = &waits.cells.items[i];
            text_add_share(&grid, report, row->values[0], text_whole(report),
                           noise_margin_of(&noise, wait_key(report->profile, &waits, row)));
            add_wait(&grid, report->profile, &waits, row);
        }
        text_table_finish(&grid, waits.cells.count - shown, sink);
    }
    tree_free(&waits);
    noise_free(&noise);
}
