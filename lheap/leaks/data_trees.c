#include "lheap/leaks/data_trees.h"

#include "core/base/units.h"

/* Growth is scattered if no single path has 1/FINEST_SHARE of it, and at least FEWEST_KEYS keys
 * each have 1/NOTABLE_KEY_SHARE of what the heaviest has. */
enum { FINEST_SHARE = 16, FEWEST_KEYS = 3, NOTABLE_KEY_SHARE = 8 };

typedef struct {
    int64_t peak;    /* the largest change at any one path from here down */
    PathId tree;     /* the head of the data tree that it is in, or ROOT_PATH */
    bool is_in_leak; /* it is, or lies below, a list that gained members */
} Survey;

static bool gained_members(const Books *books, PathId node) {
    const PathNode *path = &books->tree.nodes.items[node];
    return !path->is_field && books_own_growth(books, node).count > 1;
}

static void find_peaks(const Books *books, Survey *surveys) {
    for (PathId node = (PathId)books->tree.nodes.count; --node > 0;) {
        Survey *parent = &surveys[books->tree.nodes.items[node].parent];
        surveys[node].peak =
            gained_members(books, node)
                ? llabs(books_subtree_growth(books, node))
                : larger(surveys[node].peak, llabs(books_own_growth(books, node).bytes));
        parent->peak = larger(parent->peak, surveys[node].peak);
    }
}

typedef struct {
    Books *books;
    Survey *surveys;
    PathId node;
    PathId heaviest; /* the field that grew most */
    int64_t growth;  /* of all its fields that grew */
} Candidate;

/* Both `a.b` and `b.a` exist, which the fields of a record hardly ever do. */
static bool is_interchangeable(const Candidate *candidate, PathId child) {
    const PathTree *tree = &candidate->books->tree;
    return child != candidate->heaviest && tree->nodes.items[child].is_field &&
           path_tree_has_step(tree, candidate->heaviest, tree->nodes.items[child].step) &&
           path_tree_has_step(tree, child, tree->nodes.items[candidate->heaviest].step);
}

/* A sibling that lost much is left out, so that it cannot hide the tree's growth. */
static bool is_scattered(const Candidate *candidate, PathId child) {
    const Books *books = candidate->books;
    const PathNode *path = &books->tree.nodes.items[child];
    return path->is_field && path->type == books->tree.nodes.items[candidate->heaviest].type &&
           candidate->surveys[child].peak <= candidate->growth / FINEST_SHARE &&
           -books_subtree_growth(books, child) <=
               2 * books_subtree_growth(books, candidate->heaviest);
}

static bool is_recursive_tree(const Candidate *candidate) {
    EACH_CHILD (&candidate->books->tree, candidate->node, child) {
        if (is_interchangeable(candidate, child))
            return true;
    }
    return false;
}

/* The fields of the globals, of a module or of an instance are names, however many grew. */
static bool is_scattered_tree(const Candidate *candidate) {
    const Books *books = candidate->books;
    const Snapshot *snapshot = books->last.snapshot;
    ObjectIndex table = books_example(books, candidate->node);
    ObjectType type = books->tree.nodes.items[candidate->heaviest].type;
    if (table == NO_ID || books->tree.nodes.items[candidate->node].parent == ROOT_PATH ||
        snapshot->classes.traits.items[table] & (TRAIT_INSTANCE | TRAIT_MODULES) ||
        type == TYPE_FUNCTION || !is_scattered(candidate, candidate->heaviest))
        return false;
    int64_t notable = books_subtree_growth(books, candidate->heaviest) / NOTABLE_KEY_SHARE;
    size_t keys = 0;
    EACH_CHILD (&books->tree, candidate->node, child)
        keys += is_scattered(candidate, child) && books_subtree_growth(books, child) > notable;
    return keys >= FEWEST_KEYS;
}

static void examine(Books *books, Survey *surveys, PathId node) {
    Candidate candidate = {books, surveys, node};
    int64_t most = 0;
    EACH_CHILD (&books->tree, node, child) {
        int64_t growth =
            books->tree.nodes.items[child].is_field ? books_subtree_growth(books, child) : 0;
        candidate.growth += larger(growth, 0);
        candidate.heaviest = growth > most ? child : candidate.heaviest;
        most = larger(growth, most);
    }
    if (!candidate.heaviest)
        return;
    bool recursive = is_recursive_tree(&candidate);
    bool scattered = is_scattered_tree(&candidate);
    if (!recursive && !scattered)
        return;
    books->accounts.items[candidate.heaviest].is_data_tree = true;
    EACH_CHILD (&books->tree, node, child) {
        if (child == candidate.heaviest || is_interchangeable(&candidate, child) ||
            (scattered && is_scattered(&candidate, child)))
            surveys[child].tree = candidate.heaviest;
    }
}

/* Very many children that each grew a little are one leak, whose keys or kinds are data: a cache of
 * compiled chunks has a kind for each. Larger children are set aside until the rest are alike. */
static void find_crowd(Books *books, Survey *surveys, PathId node) {
    enum { SMALLEST_CROWD = 64, LARGEST_SHARE = 32, ROUNDS = 4 };
    int64_t most = INT64_MAX;
    size_t members = SMALLEST_CROWD;
    for (int round = 0; round < ROUNDS && members >= SMALLEST_CROWD; round++) {
        int64_t sum = 0;
        members = 0;
        EACH_CHILD (&books->tree, node, child) {
            int64_t growth = books_subtree_growth(books, child);
            members += growth > 0 && growth <= most;
            sum += growth > 0 && growth <= most ? growth : 0;
        }
        most = sum / LARGEST_SHARE;
    }
    if (members < SMALLEST_CROWD)
        return;
    PathId head = ROOT_PATH;
    EACH_CHILD (&books->tree, node, child) {
        int64_t growth = books_subtree_growth(books, child);
        head = !surveys[child].tree && growth > 0 && growth <= most ? child : head;
    }
    if (!head)
        return;
    books->accounts.items[head].is_data_tree = books->accounts.items[head].is_crowd = true;
    /* Members that have gone are joined too. Otherwise a cache that only replaces its members would
     * look like a leak. */
    EACH_CHILD (&books->tree, node, child) {
        int64_t change = llabs(books_subtree_growth(books, child));
        if (!surveys[child].tree && change && change <= most)
            surveys[child].tree = head;
    }
}

bool data_trees_join(Books *books) {
    Survey *surveys = calloc(books->tree.nodes.count, sizeof *surveys);
    if (!surveys)
        return false;
    find_peaks(books, surveys);
    for (PathId node = 1; node < books->tree.nodes.count; node++) {
        Survey *survey = &surveys[node];
        const Survey *parent = &surveys[books->tree.nodes.items[node].parent];
        survey->tree = survey->tree ? survey->tree : parent->tree;
        survey->is_in_leak = parent->is_in_leak || books_own_growth(books, node).count > 1;
        if (!survey->tree && !survey->is_in_leak) {
            examine(books, surveys, node);
            find_crowd(books, surveys, node);
        } else if (survey->tree && survey->tree != node) {
            books_join(books, node, survey->tree);
        }
    }
    free(surveys);
    return true;
}
