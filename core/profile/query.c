#include "core/profile/query.h"

#include "core/base/sort.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    NodeId node;
    NodeId parent;
    int64_t total;
} Sibling;

static int compare_siblings(const void *left, const void *right) {
    const Sibling *a = left;
    const Sibling *b = right;
    int order = descending(b->parent, a->parent);
    order = order ? order : descending(a->total, b->total);
    return order ? order : descending(b->node, a->node);
}

/* Fills one branch for each node, by node id. A subtree of zeros gets size 0. */
static void measure(const CallTree *tree, size_t metric, Branch *branches) {
    for (size_t i = 0; i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        for (size_t each = 0; each < MAX_METRICS; each++)
            branches[cell->node].self +=
                each == metric || (metric == ANY_METRIC && each < BASIC_METRICS)
                    ? cell->values[each]
                    : 0;
    }
    for (size_t i = tree->nodes.count; i-- > 0;) {
        Branch *branch = &branches[i];
        branch->function = tree->nodes.items[i].function;
        branch->node = (NodeId)i;
        branch->total += branch->self;
        branch->size += branch->size || branch->self || i == ROOT;
        if (i != ROOT) {
            branches[tree->nodes.items[i].parent].total += branch->total;
            branches[tree->nodes.items[i].parent].size += branch->size;
        }
    }
}

/* Sorting by parent places every parent before its children, and siblings largest first. */
static void arrange(const Branch *branches, Sibling *siblings, size_t count, uint32_t *positions,
                    Outline *outline) {
    sort_stably(siblings, count, sizeof *siblings, compare_siblings);
    outline->items[0] = branches[ROOT];
    uint32_t next = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = positions[siblings[i].parent];
        if (i == 0 || siblings[i].parent != siblings[i - 1].parent)
            next = parent + 1;
        Branch *branch = &outline->items[next];
        *branch = branches[siblings[i].node];
        branch->parent = parent;
        branch->depth = outline->items[parent].depth + 1;
        positions[siblings[i].node] = next;
        next += branch->size;
    }
}

static Status outline_tree(const CallTree *tree, size_t metric, bool by_size, Outline *outline) {
    size_t nodes = tree->nodes.count;
    Branch *branches = calloc(nodes, sizeof *branches);
    Sibling *siblings = calloc(nodes, sizeof *siblings);
    uint32_t *positions = calloc(nodes, sizeof *positions);
    Status status = ENOMEM;
    if (branches && siblings && positions) {
        measure(tree, metric, branches);
        size_t count = 0;
        for (NodeId id = 1; id < nodes; id++) {
            if (branches[id].size)
                siblings[count++] =
                    (Sibling){id, tree->nodes.items[id].parent,
                              by_size ? llabs(branches[id].total) : branches[id].total};
        }
        if (VEC_EXTEND(outline, count + 1)) {
            arrange(branches, siblings, count, positions, outline);
            status = STATUS_OK;
        }
    }
    free(branches);
    free(siblings);
    free(positions);
    return status;
}

Status query_outline_of_tree(const CallTree *tree, size_t metric, Outline *outline) {
    return outline_tree(tree, metric, false, outline);
}

Status query_outline_by_size(const CallTree *tree, size_t metric, Outline *outline) {
    return outline_tree(tree, metric, true, outline);
}

Status query_outline(const Profile *profile, size_t metric, Outline *outline) {
    return query_outline_of_tree(&profile->tree, metric, outline);
}

static int compare_rows(const void *left, const void *right) {
    const Row *a = left;
    const Row *b = right;
    int order = descending(a->ranks[0], b->ranks[0]);
    order = order ? order : descending(a->ranks[1], b->ranks[1]);
    order = order ? order : descending(b->function, a->function);
    return order ? order : descending(b->line, a->line);
}

void rows_sort(Rows *rows, RowOrder order, bool by_size) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        Row row = rows->items[i];
        row.ranks[order == BY_TOTAL] = by_size ? llabs(row.self) : row.self;
        row.ranks[order != BY_TOTAL] = by_size ? llabs(row.total) : row.total;
        if (row.self || row.total)
            rows->items[kept++] = row;
    }
    rows->count = kept;
    VEC_SORT(rows, compare_rows);
}

Status query_functions(const Profile *profile, size_t metric, Rows *rows) {
    size_t count = pool_count(&profile->functions);
    Outline outline = {0};
    VEC(size_t) counted_until = {0}; /* the end of each function's latest outermost call */
    Status status = query_outline(profile, metric, &outline);
    if (!status && (!VEC_EXTEND(rows, count) || !VEC_EXTEND(&counted_until, count)))
        status = ENOMEM;
    for (size_t i = 1; i < outline.count && !status; i++) {
        const Branch *branch = &outline.items[i];
        Row *row = &rows->items[branch->function];
        row->function = branch->function;
        row->line = profile_function(profile, branch->function).line;
        row->self += branch->self;
        if (i >= counted_until.items[branch->function]) {
            row->total += branch->total;
            counted_until.items[branch->function] = i + branch->size;
        }
    }
    rows_sort(rows, BY_SELF, false);
    VEC_FREE(&outline);
    VEC_FREE(&counted_until);
    return status;
}

NodeId *query_line_owners(const Profile *profile) {
    const CallTree *tree = &profile->tree;
    NodeId *owners = calloc(tree->nodes.count, sizeof *owners);
    for (NodeId id = 1; owners && id < tree->nodes.count; id++) {
        Node node = tree->nodes.items[id];
        bool is_lua = profile_function(profile, node.function).kind == FUNCTION_LUA;
        owners[id] = is_lua ? id : owners[node.parent];
    }
    return owners;
}

static Status add_to_line(Rows *rows, Map *row_ids, Row added) {
    uint64_t key = (uint64_t)added.function << 32 | added.line;
    uint32_t id = map_get(row_ids, key);
    if (id != NO_ID)
        rows->items[id].self += added.self;
    else if (!map_put(row_ids, key, (uint32_t)rows->count) || !VEC_PUSH(rows, added))
        return ENOMEM;
    return STATUS_OK;
}

Status query_lines(const Profile *profile, size_t metric, Rows *rows) {
    const CallTree *tree = &profile->tree;
    NodeId *owners = query_line_owners(profile);
    Map row_ids = {0};
    Status status = owners ? STATUS_OK : ENOMEM;
    for (size_t i = 0; i < tree->cells.count && !status; i++) {
        const Cell *cell = &tree->cells.items[i];
        if (owners[cell->node] == ROOT)
            continue;
        FunctionId function = tree->nodes.items[owners[cell->node]].function;
        status = add_to_line(rows, &row_ids, (Row){function, cell->line, cell->values[metric], 0});
    }
    rows_sort(rows, BY_SELF, false);
    map_free(&row_ids);
    free(owners);
    return status;
}
