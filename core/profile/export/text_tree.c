/* The call tree, with recursion folded, in the rows that say most. */
#include "core/profile/export/text.h"
#include "core/profile/function_search.h"
#include "core/profile/tree_noise.h"
#include "core/profile/tree_rows.h"

#include <errno.h>

enum { DEEPEST_INDENT = 40 };

/* The names and their nesting are what a tree is for, so in a narrow terminal all else gives way.
 */
enum { WIDTH_FOR_SELF = 76, WIDTH_FOR_PLACES = 100, WIDTH_FOR_CHAINS = 130 };

static bool has_width(const Sink *sink, size_t width) {
    return !sink->style.width || sink->style.width >= width;
}

typedef struct {
    const Report *report;
    TreeKind kind;
    uint64_t function; /* whose callers it is of: a profile_function_key */
    Outline outline;
} Tree;

/* The context is a Tree, whose own outline is not read. */
static Status query_tree_like(const Profile *profile, const void *context, Outline *outline) {
    const Tree *tree = context;
    bool *chosen =
        tree->kind == TREE_OF_CALLERS ? function_with_key(profile, tree->function) : NULL;
    TreeShape shape = {tree->kind != TREE_FROM_CALLERS, true, chosen};
    Status status = !chosen && tree->kind == TREE_OF_CALLERS
                        ? ENOMEM
                        : query_call_tree(profile, tree->report->metric, shape, outline);
    free(chosen);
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

/* Of a chain, the one that is nearest to the cost. */
static uint32_t branch_of(const Tree *tree, TreeRow row) {
    return tree->kind == TREE_FROM_CALLERS ? row.last : row.first;
}

/* `main > (7 more) > parse`. Returns whether it has a mark. */
static bool append_chain(TextTable *grid, const Tree *tree, TreeRow row) {
    Span arrow = span_of(tree->kind == TREE_FROM_CALLERS ? " > " : " < ");
    uint32_t length = tree_row_length(&tree->outline, row);
    bool is_marked = append_name(grid, tree, row.first);
    if (length > 2)
        text_table_append(grid, arrow);
    if (length == 3)
        is_marked |= append_name(grid, tree, tree->outline.items[row.last].parent);
    else if (length > 3)
        text_table_append_short(grid, "(", units_count(length - 2), " more)");
    if (length > 1) {
        text_table_append(grid, arrow);
        is_marked |= append_name(grid, tree, row.last);
    }
    return is_marked;
}

/* `... > parse`, or inverted `parse < ...`. Returns whether it has a mark. */
static bool append_brief_chain(TextTable *grid, const Tree *tree, TreeRow row) {
    bool is_chain = row.first != row.last;
    text_table_append(grid, span_of(is_chain && tree->kind == TREE_FROM_CALLERS ? "... > " : ""));
    bool is_marked = append_name(grid, tree, branch_of(tree, row));
    text_table_append(grid, span_of(is_chain && tree->kind != TREE_FROM_CALLERS ? " < ..." : ""));
    return is_marked;
}

typedef struct {
    TextTable grid;
    bool has_self;
    bool has_places;
    bool has_chains;
} Layout;

static Layout open_table(const Tree *tree, const Sink *sink) {
    static const char *const NAMES[][3] = {
        {"Function", "Function and its callers", "Called by, and their callers"},
        {"File", "File and its callers", "Called by, and their callers"}};
    static const char *const ALIGNMENTS[][2] = {{"rrl", "rrlp"}, {"rrrrl", "rrrrlp"}};
    Layout layout = {.has_self = tree->kind == TREE_FROM_CALLERS && has_width(sink, WIDTH_FOR_SELF),
                     .has_places =
                         tree->report->grouping != BY_FILE && has_width(sink, WIDTH_FOR_PLACES),
                     .has_chains = has_width(sink, WIDTH_FOR_CHAINS)};
    const char *name = NAMES[tree->report->grouping][tree->kind];
    layout.grid.alignment = ALIGNMENTS[layout.has_self][layout.has_places];
    text_table_row(&layout.grid,
                   layout.has_self
                       ? (const char *[]){"Total", "", "Self", "", name, "Defined at"}
                       : (const char *[]){tree->kind == TREE_INVERTED ? "Self" : "Total", "", name,
                                          "Defined at"});
    return layout;
}

/* Returns whether it has a mark. */
static bool add_row(Layout *layout, const Tree *tree, TreeRow row, BranchMargins margins) {
    const Report *report = tree->report;
    const Branch *branch = &tree->outline.items[branch_of(tree, row)];
    TextTable *grid = &layout->grid;
    text_add_share(grid, report, branch->total, text_whole(report), margins.total);
    if (layout->has_self)
        text_add_share(grid, report, branch->self, text_whole(report), margins.self);
    text_table_cell(grid, span_of(""));
    for (uint32_t level = 1; level < row.depth && level < DEEPEST_INDENT; level++)
        text_table_append(grid, span_of(layout->has_chains ? "  " : " "));
    bool is_marked = (layout->has_chains ? append_chain : append_brief_chain)(grid, tree, row);
    if (layout->has_places)
        text_add_definition(grid, report->profile, branch->function);
    return is_marked;
}

static void put_rows(const Tree *tree, const TreeRows *rows, const TreeMargins *margins,
                     Sink *sink) {
    Layout layout = open_table(tree, sink);
    bool is_marked = false;
    for (size_t i = 0; i < rows->count; i++)
        is_marked |= add_row(&layout, tree, rows->items[i], margins->items[i]);
    text_table_finish(&layout.grid, tree_rows_left_out(&tree->outline, rows), sink);
    sink_text(sink, is_marked ? "  * is recursive: its inner calls are folded into it\n" : "");
}

static void put_tree(Tree tree, size_t limit, Sink *sink) {
    TreeRows rows = {0};
    TreeMargins margins = {0};
    const Profile *profile = tree.report->profile;
    sink_fail(sink, query_tree_like(profile, &tree, &tree.outline));
    if (!sink->status)
        sink_fail(sink, tree_rows_choose(&tree.outline, tree.kind, limit, &rows));
    for (size_t i = 0; i < rows.count && !sink->status; i++) {
        if (!VEC_PUSH(&margins, (BranchMargins){branch_of(&tree, rows.items[i])}))
            sink_fail(sink, ENOMEM);
    }
    if (!sink->status)
        sink_fail(sink, tree_noise_measure(profile, (TreeQuery){query_tree_like, &tree},
                                           &tree.outline, &margins));
    if (!sink->status && rows.count)
        put_rows(&tree, &rows, &margins, sink);
    VEC_FREE(&tree.outline);
    VEC_FREE(&rows);
    VEC_FREE(&margins);
}

void text_put_tree(const Report *report, size_t limit, Sink *sink) {
    put_tree((Tree){report, report->view == VIEW_INVERTED ? TREE_INVERTED : TREE_FROM_CALLERS},
             limit, sink);
}

void text_put_tree_of_callers(const Report *report, uint64_t function, size_t limit, Sink *sink) {
    put_tree((Tree){report, TREE_OF_CALLERS, function}, limit, sink);
}
