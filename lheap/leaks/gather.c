#include "lheap/leaks/gather.h"

#include "core/base/units.h"
#include "lheap/leaks/data_trees.h"

static int64_t more_objects(const Ledger *ledger, PathId node) {
    return ledger_own_growth(ledger, node).count;
}

static int64_t more_bytes(const Ledger *ledger, PathId node) {
    return ledger_growth(ledger, node).bytes;
}

static bool is_growing_row(const Ledger *ledger, PathId node) {
    return !ledger->accounts.items[node].joined && more_bytes(ledger, node) > 0;
}

/* Whether a node grew only because there are more of its owners. If the older owners' parts grew
 * too, those are the leak. So are the many members of one new list. */
static bool came_along(const Ledger *ledger, PathId node, PathId owner) {
    enum { NEARLY_ALL_NEW = 10, MANY_NEW = 4 };
    int64_t holders = ledger->first.tallies.items[node].holders;
    int64_t more_holders = ledger->last.tallies.items[node].holders - holders;
    int64_t more_owners = smaller(more_objects(ledger, owner), more_holders);
    if (more_owners <= 0 || (more_owners == 1 && more_objects(ledger, node) > 1))
        return false;
    if (more_holders >= NEARLY_ALL_NEW * holders)
        return more_holders <= 2 * more_owners;
    int64_t expected = share_of(ledger->accounts.items[node].subtree[0], more_owners, holders);
    return ledger_subtree_growth(ledger, node) / 2 <= expected ||
           (more_objects(ledger, node) == more_owners && MANY_NEW * more_owners >= holders);
}

static void join_parts(Ledger *ledger, PathId owner) {
    NodeAccount *accounts = ledger->accounts.items;
    EACH_CHILD(&ledger->tree, owner, part) {
        if (accounts[part].joined || accounts[part].is_data_tree ||
            !came_along(ledger, part, owner))
            continue;
        ledger_join(ledger, part, owner);
        PathId main_part = accounts[owner].main_part;
        if (accounts[part].gathered > (main_part ? accounts[main_part].gathered : 0))
            accounts[owner].main_part = part;
    }
}

/* A table's new keys, or its new values. */
typedef struct {
    uint64_t step;
    int64_t count;
    int64_t bytes;
} Entries;

static bool is_entry(const Ledger *ledger, PathId node, uint64_t step) {
    return ledger->tree.nodes.items[node].step == step && is_growing_row(ledger, node) &&
           more_objects(ledger, node) > 0;
}

static Entries find_entries(const Ledger *ledger, PathId table, uint64_t step) {
    Entries entries = {step};
    EACH_CHILD(&ledger->tree, table, child) {
        entries.count += is_entry(ledger, child, step) ? more_objects(ledger, child) : 0;
        entries.bytes += is_entry(ledger, child, step) ? more_bytes(ledger, child) : 0;
    }
    return entries;
}

/* Each kind of entry gets a share by its number. */
static void share_among(Ledger *ledger, PathId from, PathId table, Entries entries) {
    EACH_CHILD(&ledger->tree, table, child) {
        if (!is_entry(ledger, child, entries.step))
            continue;
        ledger_pour(ledger, from, child, more_objects(ledger, child), entries.count);
        entries.count -= more_objects(ledger, child);
    }
}

/* A table doubles, so a few new entries may bring far more room than they need. That is then a row
 * of its own. */
static bool explains_room(const Ledger *ledger, Entries entries, PathId table) {
    enum { MOST_SLOTS_AN_ENTRY = 16 };
    int64_t slots = (int64_t)ledger->last.snapshot->graph.sizes.hash_slot * MOST_SLOTS_AN_ENTRY;
    return entries.count && is_growing_row(ledger, table) &&
           (more_bytes(ledger, table) / entries.count <= slots ||
            more_bytes(ledger, table) <= entries.bytes);
}

/* Keys and values that came in like numbers came in pairs. The values stand for the pairs, unless
 * the keys are far larger. */
static Entries pair_up(Ledger *ledger, PathId table) {
    enum { MOST_KINDS_OF_PAIR = 64 };
    Entries keys = find_entries(ledger, table, STEP_KEY);
    Entries values = find_entries(ledger, table, ANY_KEY);
    if (keys.count > 2 * values.count)
        return keys;
    bool keys_lead = keys.bytes > 2 * values.bytes;
    Entries leading = keys_lead && values.count <= 2 * keys.count ? keys : values;
    uint64_t following = leading.step == ANY_KEY ? STEP_KEY : ANY_KEY;
    size_t paired = 0;
    EACH_CHILD(&ledger->tree, table, child) {
        if (is_entry(ledger, child, following) && paired++ < MOST_KINDS_OF_PAIR)
            share_among(ledger, child, table, leading);
    }
    return find_entries(ledger, table, leading.step);
}

static void find_heir(Ledger *ledger, PathId node) {
    NodeAccount *accounts = ledger->accounts.items;
    EACH_CHILD(&ledger->tree, node, child) {
        PathId heir = is_growing_row(ledger, child) ? child : accounts[child].heir;
        if (heir && (!accounts[node].heir ||
                     more_bytes(ledger, heir) > more_bytes(ledger, accounts[node].heir)))
            accounts[node].heir = heir;
    }
}

static bool are_of_one_class(const Ledger *ledger, PathId a, PathId b) {
    const Classes *classes = &ledger->last.snapshot->classes;
    ObjectIndex first = ledger_example(ledger, a);
    ObjectIndex second = ledger_example(ledger, b);
    return first != NO_ID && second != NO_ID &&
           classes_are_kin(class_name(classes, first), class_name(classes, second));
}

/* One new object that leads to a far larger leak is its container, or the first link of its chain.
 */
static void give_to_heir(Ledger *ledger, PathId node) {
    enum { FAR_LARGER = 4 };
    PathId heir = ledger->accounts.items[node].heir;
    if (!heir || !is_growing_row(ledger, node) ||
        more_bytes(ledger, node) > more_bytes(ledger, heir) / FAR_LARGER)
        return;
    bool holds_tree =
        ledger->accounts.items[heir].is_data_tree && ledger->tree.nodes.items[heir].parent == node;
    if (more_objects(ledger, node) != 1 && !holds_tree)
        return;
    if (ledger->tree.nodes.items[heir].is_loop && are_of_one_class(ledger, node, heir))
        ledger->accounts.items[heir].more_links += more_objects(ledger, node);
    ledger_pour(ledger, node, heir, 1, 1);
}

static void settle(Ledger *ledger, PathId node) {
    if (ledger->accounts.items[node].joined || ledger->accounts.items[node].is_data_tree)
        return;
    join_parts(ledger, node);
    Entries entries = pair_up(ledger, node);
    if (more_objects(ledger, node) <= 1 && explains_room(ledger, entries, node))
        share_among(ledger, node, node, entries);
    find_heir(ledger, node);
    give_to_heir(ledger, node);
}

/* The value under a weak key is counted below that key, far from the table that made room for it.
 */
static void give_weak_room(Ledger *ledger, PathId node) {
    ObjectIndex value = ledger_example(ledger, node);
    EdgeIndex edge = value == NO_ID ? NO_ID : census_step(&ledger->last, value).edge;
    ObjectIndex table =
        edge == NO_ID ? NO_ID : ephemeron_table(&ledger->last.snapshot->graph, edge);
    PathId room = table == NO_ID ? NO_ID : ledger->last.node_of.items[table];
    PathId row = ledger_head(ledger, node);
    Entries entries = {0, larger(more_objects(ledger, node), 0), more_bytes(ledger, row)};
    if (room != NO_ID && room != row && more_objects(ledger, room) <= 1 &&
        is_growing_row(ledger, row) && explains_room(ledger, entries, room))
        ledger_pour(ledger, room, row, 1, 1);
}

/* The other chain of its class that the far end of a chain refers to, or ROOT_PATH. */
static PathId chain_met(const Ledger *ledger, PathId chain) {
    const Graph *graph = &ledger->last.snapshot->graph;
    ObjectIndex end = ledger_example(ledger, chain);
    if (!ledger->tree.nodes.items[chain].is_loop || !is_growing_row(ledger, chain) || end == NO_ID)
        return ROOT_PATH;
    EACH_EDGE (graph, end, edge) {
        PathId other = ledger->last.node_of.items[edge_target(graph, edge)];
        if (other != NO_ID && other != chain &&
            ledger_example(ledger, other) == edge_target(graph, edge) &&
            ledger->tree.nodes.items[other].is_loop && is_growing_row(ledger, other) &&
            are_of_one_class(ledger, chain, other))
            return other;
    }
    return ROOT_PATH;
}

/* A list that is linked both ways is reached from both ends, and so looks like two that meet. */
static void join_halves(Ledger *ledger, PathId node) {
    PathId other = chain_met(ledger, node);
    if (!other || chain_met(ledger, other) != node)
        return;
    ledger->accounts.items[other].more_links +=
        more_objects(ledger, node) + ledger->accounts.items[node].more_links;
    ledger_join(ledger, node, other);
}

bool gather_rows(Ledger *ledger) {
    if (!data_trees_join(ledger))
        return false;
    PathId count = (PathId)ledger->tree.nodes.count;
    for (PathId node = count; --node > 0;)
        settle(ledger, node);
    for (PathId node = count; --node > 0;) {
        give_weak_room(ledger, node);
        join_halves(ledger, node);
    }
    return true;
}
