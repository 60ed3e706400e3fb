#include "core/profile/calls.h"

#include <errno.h>

/* For each branch, the outermost one above it with the same function, else itself. The caller frees
 * it. */
static uint32_t *find_outermost(const Profile *profile, const Outline *outline) {
    uint32_t *latest = calloc(pool_count(&profile->functions) + 1, sizeof *latest);
    uint32_t *outermost = latest ? calloc(outline->count, sizeof *outermost) : NULL;
    for (uint32_t i = 1; outermost && i < outline->count; i++) {
        uint32_t *call = &latest[outline->items[i].function];
        if (!*call || i >= *call + outline->items[*call].size)
            *call = i;
        outermost[i] = *call;
    }
    free(latest);
    return outermost;
}

/* A tree in another shape. Its amounts are its cells' first values. */
typedef struct {
    CallTree tree;
    Map recursive; /* a set of nodes */
} Reshaped;

static void add_amount(Reshaped *shaped, NodeId node, int64_t amount) {
    CellId cell = tree_cell(&shaped->tree, node, 0, 0);
    if (cell != NO_ID)
        shaped->tree.cells.items[cell].values[0] += amount;
}

static void mark_recursive(Reshaped *shaped, NodeId node) {
    if (!map_put(&shaped->recursive, node, 0))
        shaped->tree.failure = ENOMEM;
}

static void invert(const Outline *outline, TreeShape shape, const uint32_t *outermost,
                   Reshaped *shaped) {
    const Branch *branches = outline->items;
    for (uint32_t i = 1; i < outline->count && !shaped->tree.failure; i++) {
        int64_t amount = branches[i].self;
        if (shape.callers_of)
            amount =
                shape.callers_of[branches[i].function] && outermost[i] == i ? branches[i].total : 0;
        if (!amount)
            continue;
        NodeId node = ROOT;
        for (uint32_t at = shape.callers_of ? branches[i].parent : i; at;
             at = branches[shape.is_folded ? outermost[at] : at].parent) {
            node = tree_child(&shaped->tree, node, branches[at].function);
            if (shape.is_folded && outermost[at] != at)
                mark_recursive(shaped, node);
        }
        add_amount(shaped, node, amount);
    }
}

/* Folds recursion: a call of a function that is already on the stack is added to that outer call's
 * node. */
static void fold(const Outline *outline, const uint32_t *outermost, Reshaped *shaped) {
    CallTree *tree = &shaped->tree;
    NodeId *nodes = calloc(outline->count, sizeof *nodes); /* by branch */
    tree->failure = nodes ? STATUS_OK : ENOMEM;
    for (uint32_t i = 1; nodes && i < outline->count && !tree->failure; i++) {
        const Branch *branch = &outline->items[i];
        NodeId above = outermost[i] == i ? ROOT : nodes[branch->parent];
        while (above != ROOT && tree->nodes.items[above].function != branch->function)
            above = tree->nodes.items[above].parent;
        nodes[i] =
            above == ROOT ? tree_child(tree, nodes[branch->parent], branch->function) : above;
        if (above != ROOT)
            mark_recursive(shaped, above);
        add_amount(shaped, nodes[i], branch->self);
    }
    free(nodes);
}

static Status reshape(const Profile *profile, TreeShape shape, Outline *outline) {
    Reshaped shaped = {0};
    uint32_t *outermost = find_outermost(profile, outline);
    Status status = outermost ? tree_init(&shaped.tree, MEMORY_HEAP) : ENOMEM;
    if (!status) {
        if (shape.is_inverted)
            invert(outline, shape, outermost, &shaped);
        else
            fold(outline, outermost, &shaped);
        status = shaped.tree.failure;
    }
    outline->count = 0;
    if (!status)
        status = (shape.is_folded ? query_outline_by_size : query_outline_of_tree)(&shaped.tree, 0,
                                                                                   outline);
    for (size_t at = 0; at < outline->count; at++) {
        Branch *branch = &outline->items[at];
        branch->is_recursive = map_get(&shaped.recursive, branch->node) != NO_ID;
        if (shape.is_inverted)
            branch->self = branch->depth == 1 ? branch->total : 0;
    }
    tree_free(&shaped.tree);
    map_free(&shaped.recursive);
    free(outermost);
    return status;
}

Status query_call_tree(const Profile *profile, size_t metric, TreeShape shape, Outline *outline) {
    Status status = query_outline(profile, metric, outline);
    return status || !(shape.is_inverted || shape.is_folded) ? status
                                                             : reshape(profile, shape, outline);
}

static void add_callers(const Outline *outline, const bool *chosen, const uint32_t *outermost,
                        Row *rows) {
    for (uint32_t i = 1; i < outline->count; i++) {
        const Branch *branch = &outline->items[i];
        if (chosen[branch->function] && outermost[i] == i && branch->parent)
            rows[outline->items[branch->parent].function].total += branch->total;
    }
}

/* A callee gets all that is under its call, less what is under the next call of the same caller. */
static Status add_callees(const Profile *profile, const Outline *outline, const bool *chosen,
                          Row *rows) {
    /* By function: the callee of its innermost call on the way to the branch in hand. */
    uint32_t *current = calloc(pool_count(&profile->functions) + 1, sizeof *current);
    uint32_t *previous =
        calloc(outline->count, sizeof *previous); /* by branch: what it replaced there */
    for (uint32_t i = 1; current && previous && i < outline->count; i++) {
        const Branch *branch = &outline->items[i];
        for (uint32_t left = i - 1; left != branch->parent; left = outline->items[left].parent) {
            if (outline->items[left].parent)
                current[outline->items[outline->items[left].parent].function] = previous[left];
        }
        if (branch->parent) {
            FunctionId caller = outline->items[branch->parent].function;
            previous[i] = current[caller];
            current[caller] = i;
            rows[branch->function].total += chosen[caller] ? branch->total : 0;
        }
        if (chosen[branch->function] && current[branch->function])
            rows[outline->items[current[branch->function]].function].total -= branch->total;
    }
    Status status = current && previous ? STATUS_OK : ENOMEM;
    free(current);
    free(previous);
    return status;
}

Status query_relatives(const Profile *profile, size_t metric, const bool *chosen,
                       Relatives relatives, Rows *rows) {
    Outline outline = {0};
    Status status = query_outline(profile, metric, &outline);
    uint32_t *outermost = status ? NULL : find_outermost(profile, &outline);
    status = outermost && VEC_EXTEND(rows, pool_count(&profile->functions)) ? STATUS_OK : ENOMEM;
    for (FunctionId id = 0; id < rows->count; id++)
        rows->items[id] = (Row){id, profile_function(profile, id).line};
    if (!status && relatives == CALLERS)
        add_callers(&outline, chosen, outermost, rows->items);
    else if (!status)
        status = add_callees(profile, &outline, chosen, rows->items);
    rows_sort(rows, BY_TOTAL, false);
    free(outermost);
    VEC_FREE(&outline);
    return status;
}
