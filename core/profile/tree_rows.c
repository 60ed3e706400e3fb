#include "core/profile/tree_rows.h"

#include "core/base/units.h"

#include <errno.h>

enum { ROWS_FOR_EACH_HOT_FUNCTION = 10 };

/* What is known of a branch. */
typedef struct {
    int64_t weight;          /* of its subtree; in a diff, gains and losses both count */
    int64_t unshown;         /* the part of that for which no row below accounts */
    uint32_t shown_children; /* those that lead to a row */
    uint32_t depth;          /* in rows */
    bool is_required;
    bool ends_row;
} Standing;

typedef struct {
    double rank;
    uint32_t branch;
} Candidate;

typedef struct {
    const Branch *branches;
    uint32_t count;
    Standing *standings;
    VEC(Candidate) candidates; /* has room for every branch */
} Chooser;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
                              : descending(b->branch, a->branch);
}

static void propose(Chooser *chooser, uint32_t branch, double rank) {
    chooser->candidates.items[chooser->candidates.count++] = (Candidate){rank, branch};
}

/* Returns how many of the best candidates there are, up to `limit`, and forgets them all. */
static size_t take_best(Chooser *chooser, size_t limit) {
    size_t count = chooser->candidates.count;
    VEC_SORT(&chooser->candidates, compare_candidates);
    chooser->candidates.count = 0;
    return count < limit ? count : limit;
}

/* A hot function may be spread so thinly that none of its branches would earn a row. */
static bool require_hottest(Chooser *chooser, size_t wanted) {
    Map places = {0}; /* by function: its candidate */
    bool done = true;
    for (uint32_t i = 1; done && i < chooser->count; i++) {
        const Branch *branch = &chooser->branches[i];
        if (map_get(&places, branch->function) == NO_ID) {
            done = map_put(&places, branch->function, (uint32_t)chooser->candidates.count);
            propose(chooser, i, 0);
        }
        Candidate *known =
            &chooser->candidates.items[done ? map_get(&places, branch->function) : 0];
        known->rank += (double)llabs(branch->self);
        known->branch =
            llabs(branch->self) > llabs(chooser->branches[known->branch].self) ? i : known->branch;
    }
    for (size_t i = 0, count = take_best(chooser, wanted); i < count; i++)
        chooser->standings[chooser->candidates.items[i].branch].is_required =
            chooser->candidates.items[i].rank > 0;
    map_free(&places);
    return done;
}

/* From the leaves up, a branch gets a row once `least` has gathered that no row accounts for, or
 * where the ways to rows part. Returns how many rows that makes. */
static size_t place_rows(Chooser *chooser, int64_t least) {
    size_t rows = 0;
    for (uint32_t i = 0; i < chooser->count; i++) {
        chooser->standings[i].unshown = llabs(chooser->branches[i].self);
        chooser->standings[i].shown_children = 0;
    }
    for (uint32_t i = chooser->count; i-- > 1;) {
        Standing *own = &chooser->standings[i];
        Standing *parent = &chooser->standings[chooser->branches[i].parent];
        own->ends_row = own->is_required || own->unshown >= least || own->shown_children > 1;
        parent->unshown += own->ends_row ? 0 : own->unshown;
        parent->shown_children += own->ends_row || own->shown_children;
        rows += own->ends_row;
    }
    return rows;
}

/* In a tree from the callers down, the cost may lie at any depth. So rows go where the cost is, and
 * the calls that lead there are joined into chains. */
static bool choose_by_cost(Chooser *chooser, size_t limit) {
    Standing *standings = chooser->standings;
    if (!require_hottest(chooser,
                         (limit + ROWS_FOR_EACH_HOT_FUNCTION - 1) / ROWS_FOR_EACH_HOT_FUNCTION))
        return false;
    int64_t enough = standings[0].weight + 1;
    for (int64_t too_low = 0; enough - too_low > 1 + enough / 1000;) {
        int64_t middle = too_low + (enough - too_low) / 2;
        *(place_rows(chooser, middle) <= limit ? &enough : &too_low) = middle;
    }
    /* Equal amounts pass a threshold together, which may leave rows to spare. */
    size_t spare = limit - place_rows(chooser, enough);
    for (uint32_t i = 1; i < chooser->count; i++) {
        if (!standings[i].ends_row && !standings[i].shown_children &&
            standings[chooser->branches[i].parent].ends_row)
            propose(chooser, i, (double)standings[i].weight);
    }
    for (size_t i = 0, count = take_best(chooser, spare); i < count; i++)
        standings[chooser->candidates.items[i].branch].ends_row = true;
    return true;
}

/* The last of the callers through which nearly all of a branch's amount comes. */
static uint32_t end_of_chain(const Chooser *chooser, uint32_t first) {
    const Standing *standings = chooser->standings;
    int64_t least =
        standings[first].weight - smaller(standings[first].weight / 10, standings[0].weight / 100);
    uint32_t last = first;
    for (uint32_t at = first + 1;
         chooser->branches[first].parent && at < last + chooser->branches[last].size;) {
        bool is_next = standings[at].weight >= least;
        last = is_next ? at : last;
        at += is_next ? 1 : chooser->branches[at].size;
    }
    return last;
}

/* In an inverted tree, all cost lies at the top, and the nearer a caller is the more it says. */
static void choose_by_nearness(Chooser *chooser, bool top_comes_first, size_t limit) {
    Standing *standings = chooser->standings;
    for (uint32_t i = 1; i < chooser->count; i++) {
        uint32_t parent = chooser->branches[i].parent;
        if (parent && !standings[parent].depth)
            continue;
        uint32_t last = end_of_chain(chooser, i);
        standings[last].depth = standings[parent].depth + 1;
        int64_t head_start = top_comes_first && !parent ? standings[0].weight : 0;
        propose(chooser, last,
                (double)head_start + (double)standings[i].weight / standings[last].depth);
    }
    for (size_t i = 0, count = take_best(chooser, limit); i < count; i++)
        standings[chooser->candidates.items[i].branch].ends_row = true;
}

/* An inverted branch has no amount of its own, but stacks may end at it. */
static void weigh(Chooser *chooser) {
    for (uint32_t i = chooser->count; i-- > 0;) {
        const Branch *branch = &chooser->branches[i];
        Standing *own = &chooser->standings[i];
        own->weight += llabs(branch->total - own->unshown);
        if (i) {
            chooser->standings[branch->parent].weight += own->weight;
            chooser->standings[branch->parent].unshown += branch->total;
        }
    }
}

static bool list_rows(Chooser *chooser, TreeRows *rows) {
    Standing *standings = chooser->standings;
    for (uint32_t last = 1; last < chooser->count; last++) {
        if (!standings[last].ends_row)
            continue;
        uint32_t first = last;
        while (!standings[chooser->branches[first].parent].ends_row)
            first = chooser->branches[first].parent;
        standings[last].depth = standings[chooser->branches[first].parent].depth + 1;
        if (!VEC_PUSH(rows, ((TreeRow){first, last, standings[last].depth})))
            return false;
    }
    return true;
}

Status tree_rows_choose(const Outline *outline, TreeKind kind, size_t limit, TreeRows *rows) {
    Chooser chooser = {outline->items, (uint32_t)outline->count,
                       calloc(outline->count, sizeof(Standing))};
    bool done = chooser.standings && VEC_EXTEND(&chooser.candidates, outline->count);
    chooser.candidates.count = 0;
    bool fits = outline->count - 1 <= limit;
    for (uint32_t i = 0; done && i < chooser.count; i++)
        chooser.standings[i].ends_row = fits || !i;
    if (done && !fits) {
        weigh(&chooser);
        if (kind != TREE_FROM_CALLERS)
            choose_by_nearness(&chooser, kind == TREE_OF_CALLERS, limit);
        else
            done = choose_by_cost(&chooser, limit);
    }
    done = done && list_rows(&chooser, rows);
    free(chooser.standings);
    VEC_FREE(&chooser.candidates);
    return done ? STATUS_OK : ENOMEM;
}

size_t tree_rows_left_out(const Outline *outline, const TreeRows *rows) {
    size_t count = outline->count - 1;
    for (size_t i = 0; i < rows->count; i++)
        count -= tree_row_length(outline, rows->items[i]);
    return count;
}
