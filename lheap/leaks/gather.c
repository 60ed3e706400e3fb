#include "lheap/leaks/gather.h"

#include "core/base/units.h"
#include "lheap/leaks/data_trees.h"

enum { FAR_LARGER = 4 };

static int64_t more_objects(const Books *books, PathId node) {
    return books_own_growth(books, node).count;
}

static int64_t more_bytes(const Books *books, PathId node) {
    return books_growth(books, node).bytes;
}

static bool is_growing_row(const Books *books, PathId node) {
    return !books->accounts.items[node].joined && more_bytes(books, node) > 0;
}

/* Whether a node grew only because there are more of its owners. If the older owners' parts grew
 * too, those parts are the leak, and get their own row. So do the members of a single new list that
 * is already long. */
static bool came_along(const Books *books, PathId node, PathId owner) {
    enum { NEARLY_ALL_NEW = 10, MANY_NEW = 4, LONG_LIST_BYTES = 16384 };
    int64_t holders = books->first.tallies.items[node].holders;
    int64_t more_holders = books->last.tallies.items[node].holders - holders;
    int64_t more_owners = smaller(more_objects(books, owner), more_holders);
    bool is_long_list = books->tree.nodes.items[node].type == TYPE_TABLE &&
                        more_bytes(books, node) > LONG_LIST_BYTES &&
                        !books->accounts.items[node].main_part;
    if (more_owners <= 0 || (more_owners == 1 && (more_objects(books, node) > 1 || is_long_list)))
        return false;
    if (more_holders >= NEARLY_ALL_NEW * holders)
        return more_holders <= 2 * more_owners;
    int64_t expected = share_of(books->accounts.items[node].subtree[0], more_owners, holders);
    return books_subtree_growth(books, node) / 2 <= expected ||
           (more_objects(books, node) == more_owners && MANY_NEW * more_owners >= holders);
}

static void join_parts(Books *books, PathId owner) {
    NodeAccount *accounts = books->accounts.items;
    EACH_CHILD (&books->tree, owner, part) {
        if (accounts[part].joined || accounts[part].is_data_tree || !came_along(books, part, owner))
            continue;
        books_join(books, part, owner);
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

static bool is_entry(const Books *books, PathId node, uint64_t step) {
    return books->tree.nodes.items[node].step == step && is_growing_row(books, node) &&
           !books->accounts.items[node].is_crowd && more_objects(books, node) > 0;
}

static Entries find_entries(const Books *books, PathId table, uint64_t step) {
    Entries entries = {step};
    EACH_CHILD (&books->tree, table, child) {
        entries.count += is_entry(books, child, step) ? more_objects(books, child) : 0;
        entries.bytes += is_entry(books, child, step) ? more_bytes(books, child) : 0;
    }
    return entries;
}

/* Each kind of entry gets a share by its number. */
static void share_among(Books *books, PathId from, PathId table, Entries entries) {
    EACH_CHILD (&books->tree, table, child) {
        if (!is_entry(books, child, entries.step))
            continue;
        books_pour(books, from, child, more_objects(books, child), entries.count);
        entries.count -= more_objects(books, child);
    }
}

/* A table doubles, so a few new entries may bring far more room than they need. That is then a row
 * of its own. */
static bool explains_room(const Books *books, Entries entries, PathId table) {
    enum { MOST_SLOTS_AN_ENTRY = 16 };
    int64_t slots = (int64_t)books->last.snapshot->graph.sizes.hash_slot * MOST_SLOTS_AN_ENTRY;
    return entries.count && is_growing_row(books, table) &&
           (more_bytes(books, table) / entries.count <= slots ||
            more_bytes(books, table) <= entries.bytes);
}

/* If a table gained about as many keys as values, they came in pairs and make one row. That row is
 * named after the values, unless the keys are far larger. */
static Entries pair_up(Books *books, PathId table) {
    enum { MOST_KINDS_OF_PAIR = 64 };
    Entries keys = find_entries(books, table, STEP_KEY);
    Entries values = find_entries(books, table, ANY_KEY);
    if (keys.count > 2 * values.count)
        return keys;
    bool keys_lead = keys.bytes > 2 * values.bytes;
    Entries leading = keys_lead && values.count <= 2 * keys.count ? keys : values;
    uint64_t following = leading.step == ANY_KEY ? STEP_KEY : ANY_KEY;
    size_t paired = 0;
    EACH_CHILD (&books->tree, table, child) {
        if (is_entry(books, child, following) && paired++ < MOST_KINDS_OF_PAIR)
            share_among(books, child, table, leading);
    }
    return find_entries(books, table, leading.step);
}

static void find_heir(Books *books, PathId node) {
    NodeAccount *accounts = books->accounts.items;
    EACH_CHILD (&books->tree, node, child) {
        PathId heir = is_growing_row(books, child) ? child : accounts[child].heir;
        if (heir && (!accounts[node].heir ||
                     more_bytes(books, heir) > more_bytes(books, accounts[node].heir)))
            accounts[node].heir = heir;
    }
}

static bool are_of_one_class(const Books *books, PathId a, PathId b) {
    const Classes *classes = &books->last.snapshot->classes;
    ObjectIndex first = books_example(books, a);
    ObjectIndex second = books_example(books, b);
    return first != NO_ID && second != NO_ID &&
           classes_are_kin(class_name(classes, first), class_name(classes, second));
}

/* A single small new object that leads to a leak is that leak's container, or the first link of its
 * chain. So its growth goes to the leak's row. */
static void give_to_heir(Books *books, PathId node) {
    enum { TRIFLING_SHARE = 100 };
    PathId heir = books->accounts.items[node].heir;
    if (!heir || !is_growing_row(books, node))
        return;
    bool holds_tree =
        books->accounts.items[heir].is_data_tree && books->tree.nodes.items[heir].parent == node;
    int64_t links = books->accounts.items[heir].is_data_tree ? books_growth(books, heir).count
                                                             : more_objects(books, heir);
    int64_t share = smaller(TRIFLING_SHARE, larger(links / 2, FAR_LARGER));
    share = holds_tree ? smaller(share, FAR_LARGER) : share;
    if ((more_objects(books, node) != 1 && !holds_tree) ||
        more_bytes(books, node) > more_bytes(books, heir) / share)
        return;
    if (books->tree.nodes.items[heir].is_loop && are_of_one_class(books, node, heir))
        books->accounts.items[heir].more_links += more_objects(books, node);
    books_pour(books, node, heir, 1, 1);
}

/* In a recursive structure, the loop's first node grows with the members below it: each new member
 * of a tree brings its own list of children. So that growth goes to the members' row. */
static void give_to_loop(Books *books, PathId node) {
    PathId heir = books->accounts.items[node].heir;
    if (heir && books->tree.nodes.items[node].is_loop && books->tree.nodes.items[heir].loops_to &&
        books->tree.nodes.items[heir].loops_to <= node && is_growing_row(books, node) &&
        more_objects(books, node) > 0 && more_objects(books, node) <= more_objects(books, heir))
        books_pour(books, node, heir, 1, 1);
}

static void settle(Books *books, PathId node) {
    if (books->accounts.items[node].joined || books->accounts.items[node].is_data_tree)
        return;
    join_parts(books, node);
    Entries entries = pair_up(books, node);
    bool is_room =
        more_objects(books, node) <= 1 || more_bytes(books, node) <= entries.bytes / FAR_LARGER;
    if (is_room && explains_room(books, entries, node))
        share_among(books, node, node, entries);
    find_heir(books, node);
    give_to_heir(books, node);
    give_to_loop(books, node);
}

/* The value under a weak key is counted below that key, far from the table that made room for it.
 */
static void give_weak_room(Books *books, PathId node) {
    ObjectIndex value = books_example(books, node);
    EdgeIndex edge = value == NO_ID ? NO_ID : census_step(&books->last, value).edge;
    ObjectIndex table = edge == NO_ID ? NO_ID : ephemeron_table(&books->last.snapshot->graph, edge);
    PathId room = table == NO_ID ? NO_ID : books->last.node_of.items[table];
    PathId row = books_head(books, node);
    Entries entries = {0, larger(more_objects(books, node), 0), more_bytes(books, row)};
    if (room != NO_ID && room != row && more_objects(books, room) <= 1 &&
        is_growing_row(books, row) && explains_room(books, entries, room))
        books_pour(books, room, row, 1, 1);
}

/* The other chain of its class that the far end of a chain refers to, or ROOT_PATH. */
static PathId chain_met(const Books *books, PathId chain) {
    const Graph *graph = &books->last.snapshot->graph;
    ObjectIndex end = books_example(books, chain);
    if (!books->tree.nodes.items[chain].is_loop || !is_growing_row(books, chain) || end == NO_ID)
        return ROOT_PATH;
    EACH_EDGE (graph, end, edge) {
        PathId other = books->last.node_of.items[edge_target(graph, edge)];
        if (other != NO_ID && other != chain &&
            books_example(books, other) == edge_target(graph, edge) &&
            books->tree.nodes.items[other].is_loop && is_growing_row(books, other) &&
            are_of_one_class(books, chain, other))
            return other;
    }
    return ROOT_PATH;
}

/* A list that is linked both ways is reached from both ends, and so looks like two that meet. */
static void join_halves(Books *books, PathId node) {
    PathId other = chain_met(books, node);
    if (!other || chain_met(books, other) != node)
        return;
    books->accounts.items[other].more_links +=
        more_objects(books, node) + books->accounts.items[node].more_links;
    books_join(books, node, other);
}

bool gather_rows(Books *books) {
    if (!data_trees_join(books))
        return false;
    PathId count = (PathId)books->tree.nodes.count;
    for (PathId node = count; --node > 0;)
        settle(books, node);
    for (PathId node = count; --node > 0;) {
        give_weak_room(books, node);
        join_halves(books, node);
    }
    return true;
}
