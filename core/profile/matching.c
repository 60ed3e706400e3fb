/* A function is known by its name and its file's name. Where several share those, and for the lines
 * within a function, the two runs' lists are aligned in order, pairing items of similar cost. */
#include "core/profile/matching.h"

#include "core/profile/derive.h"
#include "core/profile/query.h"
#include "core/profile/zone_tallies.h"

#include <errno.h>

/* Longer lists are matched by position. */
enum { LARGEST_ALIGNMENT = 1 << 20 };

typedef struct {
    uint64_t group;
    FunctionId function;
    int64_t line;
    int64_t weight;
    uint32_t partner; /* an index among the newer items, or NO_ID */
} Item;

typedef VEC(Item) Items;

static int compare_items(const void *left, const void *right) {
    const Item *a = left;
    const Item *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->line != b->line ? descending(b->line, a->line) : descending(b->function, a->function);
}

/* Always positive, so that items whose costs differ tenfold still pair up: a diff is meant to find
 * those. */
static float likeness(const Item *a, const Item *b) {
    float low = (float)llabs(a->weight < b->weight ? a->weight : b->weight);
    float high = (float)llabs(a->weight < b->weight ? b->weight : a->weight);
    return 0.05F + (high > low ? low / high : 1) + (a->line == b->line ? 0.3F : 0);
}

/* Pairs the items so that their order is kept and the total likeness is greatest. */
static bool align(Item *older, size_t rows, const Item *newer, size_t columns, size_t first_newer) {
    size_t width = columns + 1;
    float *best =
        rows * columns <= LARGEST_ALIGNMENT ? calloc((rows + 1) * width, sizeof *best) : NULL;
    for (size_t i = rows; best && i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            float paired = best[(i + 1) * width + j + 1] + likeness(&older[i], &newer[j]);
            float skipped = best[(i + 1) * width + j] > best[i * width + j + 1]
                                ? best[(i + 1) * width + j]
                                : best[i * width + j + 1];
            best[i * width + j] = paired > skipped ? paired : skipped;
        }
    }
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (best && best[i * width + j] == best[(i + 1) * width + j])
            i++;
        else if (best && best[i * width + j] == best[i * width + j + 1])
            j++;
        else
            older[i++].partner = (uint32_t)(first_newer + j++);
    }
    bool done = best || rows * columns > LARGEST_ALIGNMENT;
    free(best);
    return done;
}

static size_t end_of_group(const Items *items, size_t at, uint64_t group) {
    while (at < items->count && items->items[at].group == group)
        at++;
    return at;
}

static Status align_groups(Items *older, Items *newer) {
    VEC_SORT(older, compare_items);
    VEC_SORT(newer, compare_items);
    for (size_t i = 0, j = 0; i < older->count;) {
        uint64_t group = older->items[i].group;
        while (j < newer->count && newer->items[j].group < group)
            j++;
        size_t rows = end_of_group(older, i, group) - i;
        size_t columns = end_of_group(newer, j, group) - j;
        if (columns && !align(older->items + i, rows, newer->items + j, columns, j))
            return ENOMEM;
        i += rows;
    }
    return STATUS_OK;
}

/* If the other profile lacks this source path, the file has moved, so only its base name counts. */
static uint64_t group_of(const Profile *profile, const Profile *other, Function function) {
    Span source = profile_string(profile, function.source);
    if (pool_find(&other->strings, source) == NO_ID)
        source = span_after_last(source, "/");
    return hash_span(hash_span(function.kind, profile_string(profile, function.name)), source);
}

static Status list_functions(const Profile *profile, const Profile *other, Items *items) {
    Rows rows = {0};
    Status status = VEC_EXTEND(items, pool_count(&profile->functions))
                        ? query_functions(profile, 0, &rows)
                        : ENOMEM;
    for (FunctionId id = 0; id < items->count; id++) {
        Function function = profile_function(profile, id);
        items->items[id] = (Item){group_of(profile, other, function), id, function.line, 0, NO_ID};
    }
    for (size_t i = 0; i < rows.count && !status; i++)
        items->items[rows.items[i].function].weight = rows.items[i].total;
    VEC_FREE(&rows);
    return status;
}

/* Lines count from their function's first, and are grouped by the newer function. */
static Status list_lines(const Profile *profile, const FunctionId *partners, Items *items) {
    Rows rows = {0};
    Status status = query_lines(profile, 0, &rows);
    for (size_t i = 0; i < rows.count && !status; i++) {
        const Row *row = &rows.items[i];
        Item item = {partners ? partners[row->function] : row->function, row->function,
                     (int64_t)row->line - profile_function(profile, row->function).line, row->self,
                     NO_ID};
        status = item.group == NO_ID || !row->line || VEC_PUSH(items, item) ? STATUS_OK : ENOMEM;
    }
    VEC_FREE(&rows);
    return status;
}

static Status match_functions(const Profile *older, const Profile *newer, Ids *partners) {
    Items sides[2] = {0};
    Status status = VEC_EXTEND(partners, pool_count(&older->functions))
                        ? list_functions(older, newer, &sides[0])
                        : ENOMEM;
    if (!status)
        status = list_functions(newer, older, &sides[1]);
    if (!status)
        status = align_groups(&sides[0], &sides[1]);
    for (size_t i = 0; i < sides[0].count && !status; i++) {
        const Item *item = &sides[0].items[i];
        partners->items[item->function] =
            item->partner == NO_ID ? NO_ID : sides[1].items[item->partner].function;
    }
    VEC_FREE(&sides[0]);
    VEC_FREE(&sides[1]);
    return status;
}

static uint64_t line_key(FunctionId function, int64_t offset) {
    return (uint64_t)function << 32 | (uint32_t)offset;
}

/* Fills `lines`, which maps an older function and a line offset in it to the matching newer
 * line. */
static Status match_lines(const Profile *older, const Profile *newer, const FunctionId *partners,
                          Map *lines) {
    Items sides[2] = {0};
    Status status = list_lines(older, partners, &sides[0]);
    if (!status)
        status = list_lines(newer, NULL, &sides[1]);
    if (!status)
        status = align_groups(&sides[0], &sides[1]);
    for (size_t i = 0; i < sides[0].count && !status; i++) {
        const Item *item = &sides[0].items[i];
        const Item *partner = item->partner == NO_ID ? NULL : &sides[1].items[item->partner];
        if (partner &&
            !map_put(lines, line_key(item->function, item->line),
                     (uint32_t)(profile_function(newer, partner->function).line + partner->line)))
            status = ENOMEM;
    }
    VEC_FREE(&sides[0]);
    VEC_FREE(&sides[1]);
    return status;
}

static void move_lines(const Profile *older, const Profile *newer, const FunctionId *partners,
                       const Map *lines, const NodeId *line_owners, CallTree *tree) {
    for (size_t i = 0; i < tree->cells.count; i++) {
        Cell *cell = &tree->cells.items[i];
        *cell = older->tree.cells.items[i];
        FunctionId function = tree->nodes.items[line_owners[cell->node]].function;
        if (function == NO_ID || partners[function] == NO_ID || !cell->line)
            continue;
        int64_t offset = (int64_t)cell->line - profile_function(older, function).line;
        uint32_t line = map_get(lines, line_key(function, offset));
        cell->line =
            line != NO_ID
                ? line
                : (uint32_t)(profile_function(newer, partners[function]).line + offset) & INT32_MAX;
    }
}

static Status rewrite(const Profile *older, const Profile *newer, const FunctionId *partners,
                      const Map *lines, Profile **matched) {
    Profile *profile = profile_derive(older->facts, older);
    if (!profile)
        return ENOMEM;
    CallTree tree = {.nodes = older->tree.nodes};
    NodeId *line_owners = query_line_owners(older);
    FunctionId *functions = tree_functions_in_use(&older->tree);
    LabelsId *labels = profile_copy_labels(profile, older, &older->tree, NULL, 0);
    if (line_owners && functions && labels && VEC_EXTEND(&tree.cells, older->tree.cells.count)) {
        move_lines(older, newer, partners, lines, line_owners, &tree);
        for (NodeId node = 1; node < tree.nodes.count; node++) {
            FunctionId id = functions[node];
            if (id != NO_ID)
                functions[node] = partners[id] == NO_ID
                                      ? profile_copy_function(profile, older, id)
                                      : profile_copy_function(profile, newer, partners[id]);
        }
        profile_add_tree(profile, &tree, functions, labels, 1, NULL);
        profile_add_zone_tallies(profile, older, 0, 1);
    } else {
        profile_fail(profile, ENOMEM);
    }
    VEC_FREE(&tree.cells);
    free(line_owners);
    free(functions);
    free(labels);
    return profile_finish(profile, matched);
}

Status profile_match(const Profile *older, const Profile *newer, Profile **matched) {
    Ids partners = {0};
    Map lines = {0};
    Status status = match_functions(older, newer, &partners);
    if (!status)
        status = match_lines(older, newer, partners.items, &lines);
    if (!status)
        status = rewrite(older, newer, partners.items, &lines, matched);
    VEC_FREE(&partners);
    map_free(&lines);
    return status;
}
