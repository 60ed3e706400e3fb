#include "lheap/leaks/leaks.h"

#include "lheap/leaks/path_tree.h"

#include <errno.h>

static int compare_classes(const void *left, const void *right) {
    const ClassGrowth *a = left;
    const ClassGrowth *b = right;
    int order = descending(a->bytes + a->external, b->bytes + b->external);
    return order ? order : span_compare(a->name, b->name);
}

static bool add_classes(const Snapshot *snapshot, int sign, Pool *names, ClassGrowths *rows) {
    const Classes *classes = &snapshot->classes;
    Ids row_of = {0};
    bool done = VEC_EXTEND(&row_of, pool_count(&classes->names));
    for (StringId id = 0; done && id < row_of.count; id++) {
        ClassGrowth row = {.name = pool_get(&classes->names, id)};
        row_of.items[id] = pool_intern(names, row.name);
        done = row_of.items[id] < rows->count || (row_of.items[id] != NO_ID && VEC_PUSH(rows, row));
    }
    for (ObjectIndex object = 0; done && object < snapshot->graph.objects.count; object++) {
        if (!is_live(&snapshot->shortest_paths, object) || !object_bytes(&snapshot->graph, object))
            continue;
        ClassGrowth *row = &rows->items[row_of.items[classes->of.items[object]]];
        row->count += sign;
        row->bytes += sign * object_bytes(&snapshot->graph, object);
        row->external += sign * object_external(&snapshot->graph, object);
    }
    VEC_FREE(&row_of);
    return done;
}

Status leaks_by_class(const Snapshot *base, const Snapshot *newer, ClassGrowths *rows) {
    Pool names = {0};
    bool done = add_classes(base, -1, &names, rows) && add_classes(newer, 1, &names, rows);
    pool_free(&names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].count || rows->items[i].bytes || rows->items[i].external)
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    VEC_SORT(rows, compare_classes);
    return done ? STATUS_OK : ENOMEM;
}

/* How a node's growth is reported. A leaked object's fields and their strings grow with it, so
 * their nodes "join" its node, and all of that is one row. */
typedef struct {
    int64_t subtree[2];
    Amount growth; /* with that of the joined nodes; `count` includes only similar classes */
    bool joins_parent;
    uint32_t main_part; /* the joined child that grew most, or 0 */
    uint32_t main_leak; /* the child with a row of its own that grew most, or 0 */
    const Tally *tally; /* the class that grew most */
    const Tally *keys;
} Ledger;

static int64_t count_growth(const PathNode *node) {
    return amount_growth(node->amounts).count;
}

/* Whether a node grew only because there are more of its owners. */
static bool came_along(const PathNode *node, const Ledger *ledger, const PathNode *owner) {
    int64_t more_holders = node->holders[NEWER] - node->holders[BASE];
    int64_t more_owners = count_growth(owner) < more_holders ? count_growth(owner) : more_holders;
    if (more_owners <= 0 || (more_owners == 1 && count_growth(node) > 1))
        return false;
    if (!owner->amounts[BASE].count || !node->holders[BASE])
        return more_holders <= 2 * more_owners;
    double expected =
        (double)ledger->subtree[BASE] * (double)more_owners / (double)node->holders[BASE];
    return (double)(ledger->subtree[NEWER] - ledger->subtree[BASE]) <= 2 * expected ||
           count_growth(node) == more_owners;
}

static void choose_classes(const PathTree *tree, Ledger *ledgers) {
    for (size_t i = 0; i < tree->tallies.count; i++) {
        const Tally *tally = &tree->tallies.items[i];
        const Tally **best =
            tally->of_keys ? &ledgers[tally->node].keys : &ledgers[tally->node].tally;
        if (tally->example != NO_ID &&
            (!*best || amount_growth(tally->amounts).bytes > amount_growth((*best)->amounts).bytes))
            *best = tally;
    }
}

static void add_bytes(Amount *sum, Amount more) {
    sum->bytes += more.bytes;
    sum->external += more.external;
}

/* A container grows to make room for what leaks into it, so that is one row too. */
static void give_growth_to_contents(const PathNode *node, Ledger *ledger, Ledger *ledgers) {
    if (count_growth(node) <= 1 && ledger->growth.bytes > 0 && ledger->main_leak) {
        add_bytes(&ledgers[ledger->main_leak].growth, ledger->growth);
        ledger->growth = (Amount){0};
    }
}

static bool is_record(const Snapshot *snapshot, const Tally *tally) {
    Span name = class_name(&snapshot->classes, tally->example);
    return snapshot->classes.traits.items[tally->example] & TRAIT_INSTANCE ||
           (name.size && name.bytes[0] == '{');
}

static bool are_kin(const Snapshot *snapshot, const Tally *a, const Tally *b) {
    return a && b && is_record(snapshot, a) &&
           classes_are_kin(class_name(&snapshot->classes, a->example),
                           class_name(&snapshot->classes, b->example));
}

static void count_kin(const Snapshot *newer, const PathTree *tree, Ledger *ledgers) {
    for (size_t i = 0; i < tree->tallies.count; i++) {
        const Tally *tally = &tree->tallies.items[i];
        Ledger *ledger = &ledgers[tally->node];
        if (tally == ledger->tally ||
            (tally->example != NO_ID && are_kin(newer, ledger->tally, tally)))
            ledger->growth.count += amount_growth(tally->amounts).count;
    }
}

static void settle_ledgers(const Snapshot *newer, const PathTree *tree, Ledger *ledgers) {
    for (uint32_t id = (uint32_t)tree->nodes.count; --id > 0;) {
        const PathNode *node = &tree->nodes.items[id];
        Ledger *ledger = &ledgers[id];
        Ledger *owner = &ledgers[node->parent];
        for (int side = BASE; side <= NEWER; side++) {
            ledger->subtree[side] += node->amounts[side].bytes;
            owner->subtree[side] += ledger->subtree[side];
        }
        add_bytes(&ledger->growth, amount_growth(node->amounts));
        give_growth_to_contents(node, ledger, ledgers);
        ledger->joins_parent = came_along(node, ledger, &tree->nodes.items[node->parent]);
        if (ledger->joins_parent) {
            add_bytes(&owner->growth, ledger->growth);
            owner->growth.count +=
                are_kin(newer, owner->tally, ledger->tally) ? ledger->growth.count : 0;
        }
        uint32_t *largest = ledger->joins_parent ? &owner->main_part : &owner->main_leak;
        if ((ledger->joins_parent || (node->step == ANY_KEY && count_growth(node) > 0)) &&
            ledger->growth.bytes > (*largest ? ledgers[*largest].growth.bytes : 0))
            *largest = id;
    }
}

/* Named objects describe a leak best, and strings worst. */
static int interest(const Snapshot *snapshot, ObjectIndex object) {
    if (snapshot->classes.traits.items[object] & TRAIT_INSTANCE)
        return 3;
    ObjectType type = object_type(&snapshot->graph, object);
    if (type == TYPE_TABLE || type == TYPE_USERDATA || type == TYPE_THREAD)
        return 2;
    EdgeKind held_as =
        edge_kind(&snapshot->graph, snapshot->shortest_paths.steps.items[object].edge);
    return type != TYPE_STRING || held_as == EDGE_VALUE || held_as == EDGE_LOCAL;
}

/* Picks the node whose class names a row. Follows the joined children that grew most, while they
 * have about as many new objects as `head`. */
static const Ledger *describe_row(const Snapshot *newer, const PathTree *tree,
                                  const Ledger *ledgers, uint32_t head) {
    const Ledger *best = &ledgers[head];
    int64_t count = count_growth(&tree->nodes.items[head]);
    for (const Ledger *at = best; at->main_part; at = &ledgers[at->main_part]) {
        const Ledger *part = &ledgers[at->main_part];
        int64_t part_count = count_growth(&tree->nodes.items[at->main_part]);
        ObjectType type = object_type(&newer->graph, at->tally->example);
        bool only_holds = type == TYPE_FUNCTION || type == TYPE_C_FUNCTION || type == TYPE_THREAD;
        if (!part->tally || part_count > 2 * count || 2 * part_count < count ||
            are_kin(newer, at->tally, part->tally) ||
            (!only_holds && 2 * part->growth.bytes < at->growth.bytes))
            break;
        if (interest(newer, part->tally->example) >= interest(newer, best->tally->example))
            best = part;
    }
    return best;
}

static Leak make_row(const Snapshot *newer, const PathTree *tree, const Ledger *ledgers,
                     uint32_t head) {
    const Ledger *described = describe_row(newer, tree, ledgers, head);
    const Tally *tally = described->tally;
    /* An object that only changed class is not new, so the node's own growth caps the count. */
    int64_t most = count_growth(&tree->nodes.items[tally->node]);
    int64_t count = described->main_part && most > 0 && is_record(newer, tally)
                        ? described->growth.count
                    : described->growth.count < most ? described->growth.count
                                                     : most;
    if (count <= 0 && described->keys && amount_growth(described->keys->amounts).count > 0 &&
        object_type(&newer->graph, tally->example) == TYPE_TABLE &&
        newer->shortest_paths.steps.items[tally->example].from != STATE) {
        tally = described->keys;
        count = amount_growth(tally->amounts).count;
    }
    Amount growth = ledgers[head].growth;
    return (Leak){tally->example, count > 0 ? count : 0, growth.bytes - growth.external,
                  growth.external, tally->site};
}

static int compare_leaks(const void *left, const void *right) {
    const Leak *a = left;
    const Leak *b = right;
    int order = descending(a->bytes + a->external, b->bytes + b->external);
    return order ? order : descending(b->example, a->example);
}

static Status collect_rows(const Snapshot *newer, PathTree *tree, Leaks *rows) {
    Ledger *ledgers = calloc(tree->nodes.count, sizeof *ledgers);
    if (!ledgers)
        return ENOMEM;
    path_tree_finish(tree);
    choose_classes(tree, ledgers);
    count_kin(newer, tree, ledgers);
    settle_ledgers(newer, tree, ledgers);
    Status status = STATUS_OK;
    for (uint32_t id = 1; id < tree->nodes.count && !status; id++) {
        if (ledgers[id].joins_parent || ledgers[id].growth.bytes <= 0 || !ledgers[id].tally)
            continue;
        Leak row = make_row(newer, tree, ledgers, id);
        bool is_the_base =
            row.count == 1 && span_is(class_name(&newer->classes, row.example), SNAPSHOT_CLASS);
        status = is_the_base || VEC_PUSH(rows, row) ? STATUS_OK : ENOMEM;
    }
    VEC_SORT(rows, compare_leaks);
    free(ledgers);
    return status;
}

Status leaks_by_holder(const Snapshot *base, const Snapshot *newer, Leaks *rows) {
    PathTree tree = {0};
    Status status = path_tree_add(&tree, base, BASE);
    if (!status)
        status = path_tree_add(&tree, newer, NEWER);
    if (!status)
        status = collect_rows(newer, &tree, rows);
    path_tree_free(&tree);
    return status;
}
