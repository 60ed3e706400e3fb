/* The call tree, with recursion folded, in the rows that say most. */
#include "core/profile/export/text.h"
#include "core/profile/function_search.h"
#include "core/profile/noise.h"
#include "core/profile/tree_rows.h"

#include <errno.h>

enum { DEEPEST_INDENT = 40 };

typedef struct {
    const Report *report;
    TreeKind kind;
    uint64_t function; /* whose callers it is of: a profile_function_key */
    Outline outline;
    VEC(uint64_t) keys; /* by branch: the same for its stack in every run */
    Map shown;          /* a set of keys: those that need a margin */
} Tree;

/* The tree has only its first three fields. */
static Status tree_query(const Profile *profile, Tree *tree) {
    bool *chosen =
        tree->kind == TREE_OF_CALLERS ? function_with_key(profile, tree->function) : NULL;
    TreeShape shape = {tree->kind != TREE_FROM_CALLERS, true, chosen};
    Status status = !chosen && tree->kind == TREE_OF_CALLERS
                        ? ENOMEM
                        : query_call_tree(profile, tree->report->metric, shape, &tree->outline);
    free(chosen);
    if (!status && !VEC_EXTEND(&tree->keys, tree->outline.count))
        status = ENOMEM;
    for (size_t i = 1; i < tree->outline.count && !status; i++) {
        const Branch *branch = &tree->outline.items[i];
        tree->keys.items[i] = hash_word(tree->keys.items[branch->parent],
                                        profile_function_key(profile, branch->function));
    }
    return status;
}

static void tree_release(Tree *tree) {
    VEC_FREE(&tree->outline);
    VEC_FREE(&tree->keys);
    map_free(&tree->shown);
}

static Status list_amounts(const Profile *run, const void *context, Noise *noise) {
    const Tree *whole = context;
    Tree tree = {whole->report, whole->kind, whole->function};
    Status status = tree_query(run, &tree);
    for (size_t i = 1; i < tree.outline.count && !status; i++) {
        if (map_get(&whole->shown, tree.keys.items[i]) == NO_ID)
            continue;
        noise_add(noise, tree.keys.items[i] + BY_SELF, tree.outline.items[i].self);
        noise_add(noise, tree.keys.items[i] + BY_TOTAL, tree.outline.items[i].total);
    }
    tree_release(&tree);
    return status;
}

/* Returns whether it is marked as recursive. */
static bool append_name(TextTable *grid, const Tree *tree, uint32_t index) {
    const Profile *profile = tree->report->profile;
    const Branch *branch = &tree->outline.items[index];
    text_table_append(grid,
                      profile_string(profile, profile_function(profile, branch->function).name));
    text_table_append(grid, span_of(branch->is_recursive ? " *" : ""));
    return branch->is_recursive;
}

/* One cell, such as `main > (7 more) > parse`. Returns whether it has a mark. */
static bool add_chain(TextTable *grid, const Tree *tree, TreeRow row) {
    const char *arrow = tree->kind == TREE_FROM_CALLERS ? " > " : " < ";
    uint32_t length = tree_row_length(&tree->outline, row);
    text_table_cell(grid, span_of(""));
    for (uint32_t level = 1; level < row.depth && level < DEEPEST_INDENT; level++)
        text_table_append(grid, span_of("  "));
    bool is_marked = append_name(grid, tree, row.first);
    text_table_append(grid, span_of(length > 2 ? arrow : ""));
    if (length == 3)
        is_marked |= append_name(grid, tree, tree->outline.items[row.last].parent);
    else if (length > 3)
        text_table_append_short(grid, "(", units_count(length - 2), " more)");
    if (length > 1) {
        text_table_append(grid, span_of(arrow));
        is_marked |= append_name(grid, tree, row.last);
    }
    return is_marked;
}

/* Of a chain, the one that is nearest to the cost. */
static uint32_t branch_of(const Tree *tree, TreeRow row) {
    return tree->kind == TREE_FROM_CALLERS ? row.last : row.first;
}

static void add_headings(TextTable *grid, const Tree *tree) {
    static const char *const NAMES[][3] = {
        {"Function", "Function and its callers", "Called by, and their callers"},
        {"File", "File and its callers", "Called by, and their callers"}};
    const char *name = NAMES[tree->report->grouping][tree->kind];
    const char *place = tree->report->grouping == BY_FILE ? "" : "Defined at";
    text_table_row(grid, tree->kind == TREE_FROM_CALLERS
                             ? (const char *[]){"Total", "", "Self", "", name, place}
                             : (const char *[]){tree->kind == TREE_INVERTED ? "Self" : "Total", "",
                                                name, place});
}

static void put_rows(const Tree *tree, const TreeRows *rows, const Noise *noise, Sink *sink) {
    const Report *report = tree->report;
    bool is_inverted = tree->kind != TREE_FROM_CALLERS;
    TextTable grid = {.alignment = is_inverted ? "rrlp" : "rrrrlp"};
    add_headings(&grid, tree);
    bool is_marked = false;
    for (const TreeRow *row = rows->items; row < rows->items + rows->count; row++) {
        uint32_t index = branch_of(tree, *row);
        const Branch *branch = &tree->outline.items[index];
        uint64_t key = tree->keys.items[index];
        text_add_share(&grid, report, branch->total, text_whole(report),
                       noise_margin_of(noise, key + BY_TOTAL));
        if (!is_inverted)
            text_add_share(&grid, report, branch->self, text_whole(report),
                           noise_margin_of(noise, key + BY_SELF));
        is_marked |= add_chain(&grid, tree, *row);
        text_add_definition(&grid, report->profile, branch->function);
    }
    text_table_finish(&grid, tree_rows_left_out(&tree->outline, rows), sink);
    sink_text(sink, is_marked ? "  * is recursive: its inner calls are folded into it\n" : "");
}

static void put_tree(Tree tree, size_t limit, Sink *sink) {
    TreeRows rows = {0};
    Noise noise;
    sink_fail(sink, tree_query(tree.report->profile, &tree));
    if (!sink->status)
        sink_fail(sink, tree_rows_choose(&tree.outline, tree.kind, limit, &rows));
    for (size_t i = 0; i < rows.count; i++)
        sink_fail(sink, map_put(&tree.shown, tree.keys.items[branch_of(&tree, rows.items[i])], 0)
                            ? STATUS_OK
                            : ENOMEM);
    sink_fail(sink, noise_measure(tree.report->profile, list_amounts, &tree, &noise));
    if (!sink->status && rows.count)
        put_rows(&tree, &rows, &noise, sink);
    tree_release(&tree);
    VEC_FREE(&rows);
    noise_free(&noise);
}

void text_put_tree(const Report *report, size_t limit, Sink *sink) {
    put_tree((Tree){report, report->view == VIEW_INVERTED ? TREE_INVERTED : TREE_FROM_CALLERS},
             limit, sink);
}

void text_put_tree_of_callers(const Report *report, uint64_t function, size_t limit, Sink *sink) {
    put_tree((Tree){report, TREE_OF_CALLERS, function}, limit, sink);
}
