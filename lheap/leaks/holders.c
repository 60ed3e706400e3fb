#include "lheap/leaks/holders.h"

#include "core/base/units.h"

/* A holder must refer to 1/LEAST_OBJECT_SHARE of the new objects, at a node that has
 * 1/LEAST_BYTE_SHARE of the row's bytes. */
enum { LEAST_OBJECT_SHARE = 10, LEAST_BYTE_SHARE = 4 };

typedef struct {
    uint32_t row;      /* plus one, if the objects here are much of that row */
    bool is_container; /* the objects here hold rows, or are one that only grew */
} Watch;

/* The references by one step from one node to another. */
typedef struct {
    PathId from;
    PathId to;
    OtherHolder holder; /* its references are those of the last snapshot */
    int64_t earlier_references;
} Link;

typedef struct {
    Verdict *verdict;
    VEC(Watch) watches; /* by node */
    VEC(Link) links;
    Map link_ids;
    Ids first_link;    /* by node, once the links are sorted */
    VEC(bool) reached; /* by object: count_kept has been there */
    Ids waiting;
    Map named; /* by row and general path: the holders that have been added */
} Finder;

/* The table whose entries a row's objects are, or ROOT_PATH. Roots such as the globals are left
 * out, since every function refers to them. */
static PathId container_of(const Books *books, const Leak *leak) {
    const PathNode *nodes = books->tree.nodes.items;
    const PathNode *head = &nodes[leak->head];
    bool is_entry = head->step == ANY_KEY || head->step == STEP_KEY || head->is_loop ||
                    books->accounts.items[leak->head].is_data_tree;
    PathId container = is_entry && leak->count ? head->parent
                       : leak->count           ? ROOT_PATH
                                               : leak->head;
    return container && nodes[container].parent != ROOT_PATH &&
                   (nodes[container].type == TYPE_TABLE || head->is_loop)
               ? container
               : ROOT_PATH;
}

static bool choose_watches(Finder *finder) {
    const Verdict *verdict = finder->verdict;
    const Books *books = &verdict->books;
    if (!VEC_EXTEND(&finder->watches, verdict->row_of.count))
        return false;
    for (PathId node = 1; node < verdict->row_of.count; node++) {
        uint32_t row = verdict->row_of.items[node];
        if (row == NO_ID)
            continue;
        const Leak *leak = &verdict->rows.items[row];
        if (leak->count && books_own_growth(books, node).count > 0 &&
            (node == leak->head || books->accounts.items[node].gathered >=
                                       (leak->bytes + leak->external) / LEAST_BYTE_SHARE))
            finder->watches.items[node].row = row + 1;
    }
    for (size_t row = 0; row < verdict->rows.count; row++)
        finder->watches.items[container_of(books, &verdict->rows.items[row])].is_container = true;
    finder->watches.items[ROOT_PATH] = (Watch){0};
    return true;
}

static bool lies_under(const PathTree *tree, PathId node, PathId ancestor) {
    while (node > ancestor)
        node = tree->nodes.items[node].parent;
    return node == ancestor;
}

/* A reference from the row itself or from below it points back, and keeps nothing alive. */
static bool points_back(const Finder *finder, const Link *link) {
    const Verdict *verdict = finder->verdict;
    uint32_t row = finder->watches.items[link->to].row;
    PathId top = row ? verdict->rows.items[row - 1].head : link->to;
    return (row && verdict->row_of.items[link->from] == row - 1) ||
           lies_under(&verdict->books.tree, link->from, top);
}

static bool add_reference(Finder *finder, const Census *census, Step step, ObjectIndex target) {
    Books *books = &finder->verdict->books;
    bool is_last = census == &books->last;
    Link link = {census->node_of.items[step.from], census->node_of.items[target], {step, target}};
    if (points_back(finder, &link))
        return true;
    uint64_t signature = path_tree_step(&books->tree, link.from, census->snapshot, step);
    const PathNode *nodes = books->tree.nodes.items;
    link.holder.general = path_extend(nodes[link.from].general, signature);
    if (link.holder.general == nodes[link.to].general)
        return true;
    uint64_t key = hash_word(link.holder.general, link.to);
    uint32_t id = map_get(&finder->link_ids, key);
    if (id == NO_ID && is_last) {
        id = (uint32_t)finder->links.count;
        if (!VEC_PUSH(&finder->links, link) || !map_put(&finder->link_ids, key, id))
            return false;
    }
    if (id != NO_ID) {
        finder->links.items[id].holder.references += is_last;
        finder->links.items[id].earlier_references += !is_last;
    }
    return true;
}

/* A bit for each watched object. It is small enough to stay in the cache while every edge asks.
 * Closures that share a variable share its upvalue, so that is marked too. */
static uint64_t *mark_watched(const Finder *finder, const Census *census) {
    const Graph *graph = &census->snapshot->graph;
    uint64_t *marks = calloc(census->node_of.count / 64 + 1, sizeof *marks);
    for (ObjectIndex object = 0; marks && object < census->node_of.count; object++) {
        bool is_upvalue = object_type(graph, object) == TYPE_UPVALUE;
        ObjectIndex value = is_upvalue ? object_follow(graph, object, EDGE_VALUE) : object;
        PathId node = value == NO_ID ? NO_ID : census->node_of.items[value];
        if (node != NO_ID && (finder->watches.items[node].row ||
                              (finder->watches.items[node].is_container && !is_upvalue)))
            marks[object / 64] |= (uint64_t)1 << object % 64;
    }
    return marks;
}

/* Whether a reference is another way to its target that the program can drop. */
static bool is_other_way(const Census *census, Step step, ObjectIndex target) {
    const Snapshot *snapshot = census->snapshot;
    const ShortestPaths *shortest_paths = &snapshot->shortest_paths;
    EdgeKind kind = edge_kind(&snapshot->graph, step.edge);
    return kind != EDGE_CONSTANT && kind != EDGE_DEBUG_INFO &&
           edge_retains(&snapshot->graph, shortest_paths, step.edge) &&
           is_live(shortest_paths, step.from) &&
           shortest_paths->steps.items[target].edge != step.edge &&
           !edge_is_unnamed(&snapshot->graph, step.edge) &&
           (kind != EDGE_EPHEMERON || shortest_paths->steps.items[target].from != step.from);
}

/* Whether a reference stays inside one row. Nearly all references to watched objects do, so this
 * quick test comes first. */
static bool is_within_row(const Finder *finder, const Census *census, ObjectIndex from,
                          ObjectIndex target) {
    PathId source = census->node_of.items[from];
    PathId node = census->node_of.items[target];
    return source == NO_ID || node == NO_ID ||
           (finder->watches.items[node].row &&
            finder->verdict->row_of.items[source] == finder->watches.items[node].row - 1);
}

static bool find_links(Finder *finder, const Census *census) {
    const Graph *graph = &census->snapshot->graph;
    uint64_t *marks = mark_watched(finder, census);
    bool done = marks;
    ObjectIndex from = STATE;
    for (EdgeIndex edge = 0; done && edge < graph->edges.count; edge++) {
        ObjectIndex target = edge_target(graph, edge);
        if (!(marks[target / 64] >> target % 64 & 1))
            continue;
        while (graph->first_edges.items[from + 1] <= edge)
            from++;
        Step step = {from, edge};
        if (is_within_row(finder, census, from, target) || !is_other_way(census, step, target))
            continue;
        if (object_type(graph, from) == TYPE_UPVALUE)
            step = census->snapshot->shortest_paths.steps.items[from];
        if (object_type(graph, target) == TYPE_UPVALUE)
            target = object_follow(graph, target, EDGE_VALUE);
        if (edge_kind(graph, step.edge) != EDGE_OPEN_UPVALUE)
            done = add_reference(finder, census, step, target);
    }
    free(marks);
    return done;
}

static int compare_links(const void *left, const void *right) {
    const Link *a = left;
    const Link *b = right;
    int order = descending(b->to, a->to);
    order = order ? order : descending(a->holder.references, b->holder.references);
    return order ? order : descending(b->holder.step.edge, a->holder.step.edge);
}

static int compare_holders(const void *left, const void *right) {
    const OtherHolder *a = left;
    const OtherHolder *b = right;
    int order = descending(b->row, a->row);
    order = order ? order : descending(a->references, b->references);
    return order ? order : descending(b->step.edge, a->step.edge);
}

static bool add_holder(Finder *finder, OtherHolder holder, size_t row) {
    uint64_t key = hash_word(holder.general, row);
    holder.row = (uint32_t)row;
    return map_get(&finder->named, key) != NO_ID ||
           (map_put(&finder->named, key, 0) && VEC_PUSH(&finder->verdict->holders, holder));
}

/* How many of a node's objects one reference keeps alive, by way of the references within its row.
 * No object is visited twice, so only one holder of a linked structure is found. */
static int64_t count_kept(Finder *finder, const Link *link, uint32_t row) {
    const Census *census = &finder->verdict->books.last;
    const Snapshot *snapshot = census->snapshot;
    int64_t kept = 0;
    finder->waiting.count = 0;
    bool going = VEC_PUSH(&finder->waiting, link->holder.target);
    while (going && finder->waiting.count) {
        ObjectIndex object = finder->waiting.items[--finder->waiting.count];
        PathId node = census->node_of.items[object];
        if (node == NO_ID || finder->verdict->row_of.items[node] != row ||
            finder->reached.items[object])
            continue;
        finder->reached.items[object] = true;
        kept += node == link->to && object_type(&snapshot->graph, object) != TYPE_UPVALUE;
        EACH_EDGE (&snapshot->graph, object, edge) {
            if (going && edge_retains(&snapshot->graph, &snapshot->shortest_paths, edge))
                going = VEC_PUSH(&finder->waiting, edge_target(&snapshot->graph, edge));
        }
    }
    return going ? kept : -1;
}

/* Adds the holders that refer to many of the new objects, or to one object that leads to most of
 * them. */
static bool add_direct_holders(Finder *finder) {
    Verdict *verdict = finder->verdict;
    for (size_t i = finder->links.count; i-- > 0;) {
        Link link = finder->links.items[i];
        uint32_t row = finder->watches.items[link.to].row;
        finder->first_link.items[link.to] = (uint32_t)i;
        if (!row)
            continue;
        link.holder.references -= link.earlier_references;
        bool holds_many = link.holder.references * LEAST_OBJECT_SHARE >=
                          books_own_growth(&verdict->books, link.to).count;
        int64_t kept = holds_many ? 0 : count_kept(finder, &link, row - 1);
        holds_many |= 2 * kept > verdict->books.last.tallies.items[link.to].amount.count;
        if (kept < 0 || (holds_many && !add_holder(finder, link.holder, row - 1)))
            return false;
    }
    return true;
}

/* Adds the holders that refer to a row's container, or to most of its containers. */
static bool add_container_holders(Finder *finder, size_t row) {
    enum { MOST_ALIASES = 16 };
    Verdict *verdict = finder->verdict;
    PathId container = container_of(&verdict->books, &verdict->rows.items[row]);
    int64_t containers = verdict->books.last.tallies.items[container].amount.count;
    size_t first = finder->first_link.items[container];
    for (size_t i = first; i < finder->links.count && i < first + MOST_ALIASES; i++) {
        const Link *link = &finder->links.items[i];
        if (link->to != container || 2 * link->holder.references < containers)
            break;
        if (!add_holder(finder, link->holder, row))
            return false;
    }
    return true;
}

static bool choose_holders(Finder *finder) {
    Verdict *verdict = finder->verdict;
    VEC_SORT(&finder->links, compare_links);
    bool done = VEC_EXTEND(&finder->first_link, verdict->row_of.count) &&
                VEC_LARGE(&finder->reached, verdict->books.last.node_of.count) &&
                add_direct_holders(finder);
    for (size_t row = 0; done && row < verdict->rows.count; row++)
        done = add_container_holders(finder, row);
    VEC_SORT(&verdict->holders, compare_holders);
    for (size_t i = verdict->holders.count; i-- > 0;) {
        Leak *leak = &verdict->rows.items[verdict->holders.items[i].row];
        leak->first_holder = i;
        leak->holder_count++;
    }
    return done;
}

bool holders_find(Verdict *verdict) {
    Finder finder = {verdict};
    bool done = choose_watches(&finder) && find_links(&finder, &verdict->books.last) &&
                (!finder.links.count ||
                 (find_links(&finder, &verdict->books.first) && choose_holders(&finder)));
    VEC_FREE(&finder.watches);
    VEC_FREE(&finder.links);
    map_free(&finder.link_ids);
    VEC_FREE(&finder.first_link);
    VEC_FREE(&finder.reached);
    VEC_FREE(&finder.waiting);
    map_free(&finder.named);
    return done;
}
