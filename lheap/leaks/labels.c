#include "lheap/leaks/labels.h"

#include "core/base/units.h"

/* Named objects describe a leak best, and strings worst, unless a variable names them. */
static int interest(const Books *books, PathId node) {
    const Snapshot *snapshot = books->last.snapshot;
    ObjectIndex object = books_example(books, node);
    ObjectType type = object_type(&snapshot->graph, object);
    if (is_instance(snapshot, object))
        return 3;
    if (type == TYPE_TABLE || type == TYPE_USERDATA || type == TYPE_THREAD)
        return 2;
    EdgeIndex edge = census_step(&books->last, object).edge;
    EdgeKind held_as = edge == NO_ID ? EDGE_FIELD : edge_kind(&snapshot->graph, edge);
    return type != TYPE_STRING || held_as == EDGE_UPVALUE || held_as == EDGE_LOCAL;
}

/* Follows the parts that have most of the bytes, while they are not far more numerous than their
 * owners. A closure or a coroutine is told best by what it holds. */
static PathId choose_node(const Books *books, PathId head) {
    const NodeAccount *accounts = books->accounts.items;
    int64_t count = books_own_growth(books, head).count;
    int64_t bytes = books_growth(books, head).bytes;
    PathId best = head;
    for (PathId at = head, part; (part = accounts[at].main_part); at = part) {
        int64_t part_count = books_own_growth(books, part).count;
        ObjectType type = books->tree.nodes.items[at].type;
        bool only_holds = type == TYPE_FUNCTION || type == TYPE_C_FUNCTION || type == TYPE_THREAD;
        if (part_count <= 0 || part_count > 2 * count ||
            (2 * accounts[part].gathered < bytes && !(only_holds && 2 * part_count >= count)))
            break;
        bytes = only_holds ? smaller(bytes, accounts[part].gathered) : bytes;
        const PathNode *path = &books->tree.nodes.items[part];
        bool is_nested = path->kind.name == books->tree.nodes.items[best].kind.name &&
                         is_instance(books->last.snapshot, books_example(books, part));
        if (!is_nested && interest(books, part) >= interest(books, best))
            best = part;
    }
    return best;
}

/* The objects of one class that describe a row. */
typedef struct {
    uint32_t row;
    Span name;
    Amount growth;
    int64_t largest; /* the bytes of one object */
} Group;

typedef struct {
    Verdict *verdict;
    Ids row_at; /* by node: the row that it describes, or NO_ID */
    VEC(Group) groups;
    Map group_ids;
} Labeller;

/* The tables of a data tree have as many shapes as they have sets of keys. */
static Span name_in_row(const Labeller *labeller, const Snapshot *snapshot, ObjectIndex object,
                        uint32_t row) {
    const Verdict *verdict = labeller->verdict;
    bool is_tree = verdict->books.accounts.items[verdict->rows.items[row].head].is_data_tree;
    return is_tree && !is_instance(snapshot, object)
               ? span_of(TYPE_NAMES[object_type(&snapshot->graph, object)])
               : class_name(&snapshot->classes, object);
}

static Group *find_group(Labeller *labeller, uint32_t row, Span name) {
    uint64_t key = hash_span(row, name);
    uint32_t id = map_get(&labeller->group_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)labeller->groups.count;
        if (!VEC_PUSH(&labeller->groups, ((Group){row, name})) ||
            !map_put(&labeller->group_ids, key, id))
            return NULL;
    }
    return &labeller->groups.items[id];
}

static bool count_groups(Labeller *labeller, const Census *census, int sign) {
    const Snapshot *snapshot = census->snapshot;
    Group *group = NULL;
    StringId latest_class = NO_ID;
    for (ObjectIndex object = 0; object < census->node_of.count; object++) {
        PathId node = census->node_of.items[object];
        uint32_t row = node == NO_ID ? NO_ID : labeller->row_at.items[node];
        if (row == NO_ID || object_type(&snapshot->graph, object) == TYPE_UPVALUE)
            continue;
        if (!group || group->row != row || snapshot->classes.of.items[object] != latest_class)
            group = find_group(labeller, row, name_in_row(labeller, snapshot, object, row));
        if (!group)
            return false;
        latest_class = snapshot->classes.of.items[object];
        Amount amount = object_amount(&snapshot->graph, object);
        amount_add(&group->growth, amount, sign);
        group->largest = larger(group->largest, amount.bytes);
    }
    return true;
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    int order = descending(a->growth.bytes, b->growth.bytes);
    return order ? order : span_compare(a->name, b->name);
}

/* A row is named after the class that grew most, which need not be the commonest. */
static void name_rows(Labeller *labeller) {
    const Books *books = &labeller->verdict->books;
    VEC_SORT(&labeller->groups, compare_groups);
    for (size_t i = 0; i < labeller->groups.count; i++) {
        const Group *group = &labeller->groups.items[i];
        Leak *leak = &labeller->verdict->rows.items[group->row];
        const NodeAccount *account = &books->accounts.items[leak->head];
        if (leak->class_name.bytes)
            continue;
        int64_t count = books_own_growth(books, leak->described).count;
        count += count == books_own_growth(books, leak->head).count ? account->more_links : 0;
        /* So few new objects cannot be most of the growth, so the old ones grew. */
        if (leak->described == leak->head && !books->accounts.items[leak->head].main_part &&
            group->largest && count < group->growth.bytes / group->largest / 2)
            count = 0;
        leak->class_name = leak->head == ROOT_PATH ? span_of("string table") : group->name;
        leak->count = larger(account->is_data_tree ? group->growth.count : count, 0);
    }
}

static bool choose_classes(Labeller *labeller) {
    Verdict *verdict = labeller->verdict;
    const Books *books = &verdict->books;
    if (!VEC_EXTEND(&labeller->row_at, verdict->row_of.count))
        return false;
    for (PathId node = 0; node < verdict->row_of.count; node++) {
        uint32_t row = verdict->row_of.items[node];
        const Leak *leak = row == NO_ID ? NULL : &verdict->rows.items[row];
        bool describes =
            leak && (leak->described == node || books->accounts.items[leak->head].is_data_tree);
        labeller->row_at.items[node] = describes ? row : NO_ID;
    }
    if (!count_groups(labeller, &books->last, 1) || !count_groups(labeller, &books->first, -1))
        return false;
    name_rows(labeller);
    return true;
}

static int64_t loss_at(const Books *books, PathId node) {
    return -books_subtree_growth(books, node);
}

static bool note_loser(const Books *books, Map *losers, uint64_t key, PathId node) {
    PathId known = map_get(losers, key);
    return (known != NO_ID && loss_at(books, node) <= loss_at(books, known)) ||
           map_put(losers, key, node);
}

static uint64_t place_key(const Books *books, PathId node) {
    return path_step_key(books->tree.nodes.items[node].parent, books->tree.nodes.items[node].step);
}

static void note_loss(const Books *books, Leak *leak, PathId node) {
    if (node != NO_ID && leak->count && loss_at(books, node) > leak->vanished &&
        2 * loss_at(books, node) >= leak->bytes + leak->external &&
        loss_at(books, node) / 8 <= leak->bytes + leak->external &&
        -2 * books_own_growth(books, node).count >= leak->count) {
        leak->vanished_at = node;
        leak->vanished = loss_at(books, node);
    }
}

/* Objects may have changed their path, or their class. Without evidence, the reader is told and can
 * judge. */
static bool note_vanished(Verdict *verdict) {
    const Books *books = &verdict->books;
    const Classes *classes = &books->first.snapshot->classes;
    Map losers = {0}; /* by class, and by place: the node that lost most */
    bool done = true;
    for (PathId node = 1; done && node < books->tree.nodes.count; node++) {
        const Tally *tally = &books->first.tallies.items[node];
        if (books_own_growth(books, node).count < 0 && tally->farthest != STATE)
            done = note_loser(books, &losers, hash_span(0, class_name(classes, tally->middling)),
                              node) &&
                   note_loser(books, &losers, place_key(books, node), node);
    }
    for (size_t row = 0; row < verdict->rows.count; row++) {
        Leak *leak = &verdict->rows.items[row];
        note_loss(books, leak, map_get(&losers, hash_span(0, leak->class_name)));
        note_loss(books, leak, map_get(&losers, place_key(books, leak->head)));
    }
    map_free(&losers);
    return done;
}

bool labels_choose(Verdict *verdict) {
    for (size_t row = 0; row < verdict->rows.count; row++)
        verdict->rows.items[row].described =
            choose_node(&verdict->books, verdict->rows.items[row].head);
    Labeller labeller = {verdict};
    bool done = choose_classes(&labeller) && note_vanished(verdict);
    VEC_FREE(&labeller.row_at);
    VEC_FREE(&labeller.groups);
    map_free(&labeller.group_ids);
    return done;
}
