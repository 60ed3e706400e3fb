#include "lheap/leaks/row_classes.h"

#include "core/base/units.h"

/* Named objects describe a leak best, and strings and code worst, unless a variable names them. */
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
    return (type != TYPE_STRING && type != TYPE_PROTO) || held_as == EDGE_UPVALUE ||
           held_as == EDGE_LOCAL;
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
    int64_t weight;  /* its growth, with that of its objects' parts where that matters */
    int64_t largest; /* the bytes of one object */
} Group;

typedef struct {
    Verdict *verdict;
    Ids row_at; /* by node: the row that it describes, or NO_ID */
    VEC(Group) groups;
    Map group_ids;
} Classifier;

/* The objects of a data tree or a crowd are named by their type. Nearly each has a class of its
 * own, so no class would describe the row. */
static Span name_in_row(const Classifier *classifier, const Snapshot *snapshot, ObjectIndex object,
                        uint32_t row) {
    const Verdict *verdict = classifier->verdict;
    const NodeAccount *account = &verdict->books.accounts.items[verdict->rows.items[row].head];
    return account->is_crowd || (account->is_data_tree && !is_instance(snapshot, object))
               ? span_of(TYPE_NAMES[object_type(&snapshot->graph, object)])
               : class_name(&snapshot->classes, object);
}

static Group *find_group(Classifier *classifier, uint32_t row, Span name) {
    uint64_t key = hash_span(row, name);
    uint32_t id = map_get(&classifier->group_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)classifier->groups.count;
        if (!VEC_PUSH(&classifier->groups, ((Group){row, name})) ||
            !map_put(&classifier->group_ids, key, id))
            return NULL;
    }
    return &classifier->groups.items[id];
}

static bool count_groups(Classifier *classifier, const Census *census, int sign) {
    const Snapshot *snapshot = census->snapshot;
    Group *group = NULL;
    StringId latest_class = NO_ID;
    for (ObjectIndex object = 0; object < census->node_of.count; object++) {
        PathId node = census->node_of.items[object];
        uint32_t row = node == NO_ID ? NO_ID : classifier->row_at.items[node];
        if (row == NO_ID || object_type(&snapshot->graph, object) == TYPE_UPVALUE)
            continue;
        if (!group || group->row != row || snapshot->classes.of.items[object] != latest_class)
            group = find_group(classifier, row, name_in_row(classifier, snapshot, object, row));
        if (!group)
            return false;
        latest_class = snapshot->classes.of.items[object];
        Amount amount = object_amount(&snapshot->graph, object);
        amount_add(&group->growth, amount, sign);
        group->weight += sign * amount.bytes;
        group->largest = larger(group->largest, amount.bytes);
    }
    return true;
}

/* Whether some row's new objects are of several classes, and have parts. */
static bool parts_matter(const Classifier *classifier) {
    const Verdict *verdict = classifier->verdict;
    bool *has_group = calloc(verdict->rows.count, sizeof *has_group);
    bool matter = !has_group;
    for (size_t i = 0; i < classifier->groups.count && !matter; i++) {
        const Group *group = &classifier->groups.items[i];
        if (group->growth.count <= 0)
            continue;
        matter = has_group[group->row] &&
                 verdict->books.accounts.items[verdict->rows.items[group->row].described].main_part;
        has_group[group->row] = true;
    }
    free(has_group);
    return matter;
}

/* Adds each part of a row to the group of the nearest object above it that describes the row. */
static bool weigh_parts(Classifier *classifier, const Census *census, int sign) {
    const Snapshot *snapshot = census->snapshot;
    const Ids *order = &snapshot->shortest_paths.order;
    Ids group_of = {0}; /* by object, plus one */
    bool done = VEC_LARGE(&group_of, census->node_of.count);
    for (size_t i = 1; done && i < order->count; i++) {
        ObjectIndex object = order->items[i];
        PathId node = census->node_of.items[object];
        uint32_t row = classifier->verdict->row_of.items[node];
        uint32_t above =
            row == NO_ID ? 0 : group_of.items[snapshot->shortest_paths.steps.items[object].from];
        if (classifier->row_at.items[node] != NO_ID &&
            object_type(&snapshot->graph, object) != TYPE_UPVALUE) {
            group_of.items[object] =
                map_get(&classifier->group_ids,
                        hash_span(row, name_in_row(classifier, snapshot, object, row))) +
                1;
        } else if (above && classifier->groups.items[above - 1].row == row) {
            group_of.items[object] = above;
            classifier->groups.items[above - 1].weight +=
                sign * object_amount(&snapshot->graph, object).bytes;
        }
    }
    VEC_FREE(&group_of);
    return done;
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    int order = descending(a->weight, b->weight);
    return order ? order : span_compare(a->name, b->name);
}

/* How many new objects a row has, if `group` is its largest. */
static int64_t count_row(const Books *books, const Leak *leak, const Group *group) {
    const NodeAccount *account = &books->accounts.items[leak->head];
    Amount own = books_own_growth(books, leak->described);
    if (account->is_data_tree)
        return group->growth.count;
    /* If there are too few new objects to explain half of the growth, it is the old ones that
     * grew. */
    if (!account->main_part && group->largest && own.count < own.bytes / group->largest / 2)
        return 0;
    /* Records with and without some field are counted together, unless one shape is the leak. */
    bool stands_out = group->growth.count > 0 && group->growth.count < own.count - own.count / 10 &&
                      2 * group->weight > leak->bytes + leak->external;
    if (stands_out)
        return group->growth.count;
    return own.count +
           (own.count == books_own_growth(books, leak->head).count ? account->more_links : 0);
}

/* A row is named after the class that grew most, which need not be the commonest. */
static void name_rows(Classifier *classifier) {
    VEC_SORT(&classifier->groups, compare_groups);
    for (size_t i = 0; i < classifier->groups.count; i++) {
        const Group *group = &classifier->groups.items[i];
        Leak *leak = &classifier->verdict->rows.items[group->row];
        if (leak->class_name.bytes)
            continue;
        leak->class_name = leak->head == ROOT_PATH ? span_of("string table") : group->name;
        leak->count = larger(count_row(&classifier->verdict->books, leak, group), 0);
    }
}

static bool describes_row(const Books *books, const Leak *leak, PathId node) {
    const PathNode *nodes = books->tree.nodes.items;
    const NodeAccount *account = &books->accounts.items[leak->head];
    return account->is_crowd ? nodes[node].parent == nodes[leak->head].parent
                             : account->is_data_tree || node == leak->described;
}

static bool choose_classes(Classifier *classifier) {
    Verdict *verdict = classifier->verdict;
    const Books *books = &verdict->books;
    if (!VEC_EXTEND(&classifier->row_at, verdict->row_of.count))
        return false;
    for (PathId node = 0; node < verdict->row_of.count; node++) {
        uint32_t row = verdict->row_of.items[node];
        const Leak *leak = row == NO_ID ? NULL : &verdict->rows.items[row];
        bool describes = leak && describes_row(books, leak, node);
        classifier->row_at.items[node] = describes ? row : NO_ID;
    }
    if (!count_groups(classifier, &books->last, 1) || !count_groups(classifier, &books->first, -1))
        return false;
    if (parts_matter(classifier) &&
        !(weigh_parts(classifier, &books->last, 1) && weigh_parts(classifier, &books->first, -1)))
        return false;
    name_rows(classifier);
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

/* Notes where about as much was lost as a row has gained. The objects may only have changed their
 * path or their class, but there is no evidence for that, so the reader is left to judge. */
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

bool row_classes_choose(Verdict *verdict) {
    for (size_t row = 0; row < verdict->rows.count; row++)
        verdict->rows.items[row].described =
            choose_node(&verdict->books, verdict->rows.items[row].head);
    Classifier classifier = {verdict};
    bool done = choose_classes(&classifier) && note_vanished(verdict);
    VEC_FREE(&classifier.row_at);
    VEC_FREE(&classifier.groups);
    map_free(&classifier.group_ids);
    return done;
}
