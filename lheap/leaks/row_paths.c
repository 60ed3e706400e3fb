#include "lheap/leaks/row_paths.h"

#include "core/base/units.h"
#include "lheap/analysis/paths.h"

#include <errno.h>

enum { VISITS_SPELLED_OUT = 3, STEPS_ALWAYS_GRANTED = 256 };

typedef struct {
    PathStep step;
    PathId node; /* where it leads; NO_ID for the last step of another holder */
} Hop;

typedef struct {
    Verdict *verdict;
    const Census *census;
    VEC(Hop) hops;    /* innermost first */
    ShortString lead; /* for a path that does not start with an edge of the state */
    bool out_of_memory;
} Route;

static void add_hop(Route *route, Step step, ObjectIndex to, PathId node) {
    bool any_key = node != NO_ID && route->verdict->books.tree.nodes.items[node].step == ANY_KEY;
    route->out_of_memory |= !VEC_PUSH(&route->hops, ((Hop){{step, to, 1, any_key}, node}));
}

/* Counts how often the object's path comes to each node. Returns how many steps may be taken. */
static size_t count_visits(Route *route, ObjectIndex object) {
    Verdict *verdict = route->verdict;
    size_t length = 0;
    for (; object != STATE && length < verdict->steps_left + STEPS_ALWAYS_GRANTED; length++) {
        verdict->visits.items[route->census->node_of.items[object]]++;
        object = census_step(route->census, object).from;
    }
    verdict->steps_left -= length < verdict->steps_left ? length : verdict->steps_left;
    return length;
}

/* Coming to a node again closes a loop, whose steps are dropped. The count stands at the step
 * where the path leaves that loop. */
static bool fold_loop(Route *route, Step step, PathId node) {
    for (size_t at = route->hops.count; at-- > 0;) {
        Hop *hop = &route->hops.items[at];
        if (hop->node != node)
            continue;
        hop->step.step = step;
        hop->step.repeats = route->verdict->visits.items[node];
        route->hops.count = at + 1;
        return true;
    }
    return false;
}

/* The deepest node also stands for all steps beyond it, so coming to it again is no loop. */
static void walk_up(Route *route, ObjectIndex start) {
    const Census *census = route->census;
    const PathNode *nodes = route->verdict->books.tree.nodes.items;
    uint32_t *visits = route->verdict->visits.items;
    size_t length = count_visits(route, start);
    ObjectIndex object = start;
    for (size_t i = 0; i < length; i++) {
        Step step = census_step(census, object);
        PathId node = census->node_of.items[object];
        if (step.edge == NO_ID)
            short_string_add(&route->lead, span_of(nodes[node].step == STEP_FINALIZING
                                                       ? EDGE_KIND_NAMES[EDGE_FINALIZING]
                                                       : "(garbage)"));
        else if (visits[node] <= VISITS_SPELLED_OUT || nodes[node].depth == DEEPEST_NODE ||
                 !fold_loop(route, step, node))
            add_hop(route, step, object, node);
        object = step.from;
    }
    object = start;
    for (size_t i = 0; i < length; i++, object = census_step(census, object).from)
        visits[census->node_of.items[object]] = 0;
}

/* How many of the innermost hops a brief path keeps. It finds the nearest closure or call that was
 * there before the leak, which excludes hops to nodes after `head`. The hops through other files
 * that lead to its file are left out. */
static size_t count_telling_hops(const Route *route, PathId head) {
    const Graph *graph = &route->census->snapshot->graph;
    ObjectIndex anchor = NO_ID;
    size_t kept = 0;
    for (size_t at = 0; at < route->hops.count; at++) {
        const Hop *hop = &route->hops.items[at];
        ObjectIndex code = step_code(graph, hop->step.step);
        if (code == NO_ID || (anchor == NO_ID && hop->node > head))
            continue;
        if (anchor != NO_ID &&
            object_extra(graph, code)->source != object_extra(graph, anchor)->source)
            return route->hops.count - kept >= SHORTEST_PREFIX_CUT ? kept : route->hops.count;
        anchor = code;
        kept = at + 1;
    }
    return route->hops.count;
}

static Status spell(const Route *route, size_t hops, ShortString lead, Bytes *text) {
    const Snapshot *snapshot = route->census->snapshot;
    Path path = {.general = true, .lead = short_string_span(&lead)};
    for (size_t at = 0; at < hops; at++)
        path_prepend(snapshot, &path, route->hops.items[at].step);
    path_finish(&path);
    text->count = 0;
    return path_text(snapshot, &path, text);
}

static Status finish(Route *route, PathId head, const char *ending, RowPath *path) {
    size_t telling = count_telling_hops(route, head);
    Status status =
        route->out_of_memory ? ENOMEM : spell(route, route->hops.count, route->lead, &path->full);
    if (!status)
        status = spell(route, telling,
                       telling < route->hops.count
                           ? path_lead_before(route->census->snapshot,
                                              route->hops.items[telling - 1].step.step)
                           : route->lead,
                       &path->brief);
    if (!status && *ending)
        status = sink_to_vec(&path->full.any, span_of(ending));
    if (!status && *ending)
        status = sink_to_vec(&path->brief.any, span_of(ending));
    path->holder = NO_ID;
    for (size_t at = 0; at < route->hops.count && path->holder == NO_ID; at++)
        path->holder = step_code(&route->census->snapshot->graph, route->hops.items[at].step.step);
    ShortString place = {0};
    if (path->holder != NO_ID)
        proto_place(&route->census->snapshot->graph, path->holder, &place);
    short_string_add(&place, span_of(">"));
    path->names_holder = path->brief.count &&
                         span_contains(bytes_span(&path->brief), (Span){place.bytes, place.size});
    VEC_FREE(&route->hops);
    return status;
}

/* Picks the object whose path is shown. In a chain that is the farthest, whose path shows the
 * length. In a wide tree it is one at a middling depth, since the farthest would show only the
 * deepest branch. */
static ObjectIndex choose_example(const Census *census, PathId node) {
    const Tally *tally = &census->tallies.items[node];
    const uint32_t *costs = census->snapshot->shortest_paths.costs.items;
    int64_t nearest = costs[tally->nearest];
    bool is_deep = 5 * (costs[tally->middling] - nearest) >= costs[tally->farthest] - nearest;
    return node == ROOT_PATH                    ? STATE
           : is_deep || tally->amount.count < 8 ? tally->farthest
                                                : tally->middling;
}

Status row_path_of_leak(Verdict *verdict, const Leak *leak, RowPath *path) {
    const Books *books = &verdict->books;
    Route route = {verdict, &books->last};
    bool is_tree = books->accounts.items[leak->head].is_data_tree;
    PathId node = is_tree ? books->tree.nodes.items[leak->head].parent : leak->described;
    if (node == ROOT_PATH)
        short_string_add(&route.lead, span_of("(the VM)"));
    walk_up(&route, choose_example(&books->last, node));
    return finish(&route, leak->head,
                  !is_tree                                     ? ""
                  : books->accounts.items[leak->head].is_crowd ? "[*]"
                                                               : "[*]...",
                  path);
}

Status row_path_of_holder(Verdict *verdict, const Leak *leak, size_t index, RowPath *path) {
    const OtherHolder *holder = &verdict->holders.items[leak->first_holder + index];
    const Books *books = &verdict->books;
    Route route = {verdict, &books->last};
    PathId head = books_head(books, books->last.node_of.items[holder->step.from]);
    bool is_new = books_own_growth(books, head).count > 0;
    add_hop(&route, holder->step, holder->target, NO_ID);
    walk_up(&route, holder->step.from);
    return finish(&route, is_new ? head : NO_ID, "", path);
}

Status row_path_of_vanished(Verdict *verdict, const Leak *leak, RowPath *path) {
    Route route = {verdict, &verdict->books.first};
    walk_up(&route, choose_example(route.census, leak->vanished_at));
    return finish(&route, leak->vanished_at, "", path);
}

void row_path_free(RowPath *path) {
    VEC_FREE(&path->full);
    VEC_FREE(&path->brief);
}
