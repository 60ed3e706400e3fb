#include "lheap/leaks/data_trees.h"

#include "core/base/units.h"

/* Growth is scattered if no path has this share of it, and it lies under so many keys. */
enum { FINEST_SHARE = 16, FEWEST_KEYS = 3, NOTABLE_KEY_SHARE = 8 };

typedef struct {
    int64_t peak;    /* the largest change at any one path from here down */
    PathId tree;     /* the head of the data tree that it is in, or ROOT_PATH */
    bool is_in_leak; /* it is, or lies below, a list that gained members */
} Survey;

static bool gained_members(const Ledger *ledger, PathId node) {
    const PathNode *path = &ledger->tree.nodes.items[node];
    return !path->is_field && ledger_own_growth(ledger, node).count > 1;
}

static void find_peaks(const Ledger *ledger, Survey *surveys) {
    for (PathId node = (PathId)ledger->tree.nodes.count; --node > 0;) {
        Survey *parent = &surveys[ledger->tree.nodes.items[node].parent];
        surveys[node].peak =
            gained_members(ledger, node)
                ? llabs(ledger_subtree_growth(ledger, node))
                : larger(surveys[node].peak, llabs(ledger_own_growth(ledger, node).bytes));
        parent->peak = larger(parent->peak, surveys[node].peak);
    }
}

typedef struct {
    Ledger *ledger;
    Survey *surveys;
    PathId node;
    PathId heaviest; /* the field that grew most */
    int64_t growth;  /* of all its fields that grew */
} Candidate;

/* Both `a.b` and `b.a` exist, which the fields of a record hardly ever do. */
static bool is_interchangeable(const Candidate *candidate, PathId child) {
    const PathTree *tree = &candidate->ledger->tree;
    return child != candidate->heaviest && tree->nodes.items[child].is_field &&
           path_tree_has_step(tree, candidate->heaviest, tree->nodes.items[child].step) &&
           path_tree_has_step(tree, child, tree->nodes.items[candidate->heaviest].step);
}

/* A sibling that lost much is left out, so that it cannot hide the tree's growth. */
static bool is_scattered(const Candidate *candidate, PathId child) {
    const Ledger *ledger = candidate->ledger;
    const PathNode *path = &ledger->tree.nodes.items[child];
    return path->is_field && path->type == ledger->tree.nodes.items[candidate->heaviest].type &&
           candidate->surveys[child].peak <= candidate->growth / FINEST_SHARE &&
           -ledger_subtree_growth(ledger, child) <=
               2 * ledger_subtree_growth(ledger, candidate->heaviest);
}

static bool is_recursive_tree(const Candidate *candidate) {
    EACH_CHILD(&candidate->ledger->tree, candidate->node, child) {
        if (is_interchangeable(candidate, child))
            return true;
    }
    return false;
}

/* The fields of the globals, of a module or of an instance are names, however many grew. */
static bool is_scattered_tree(const Candidate *candidate) {
    const Ledger *ledger = candidate->ledger;
    const Snapshot *snapshot = ledger->last.snapshot;
    ObjectIndex table = ledger_example(ledger, candidate->node);
    ObjectType type = ledger->tree.nodes.items[candidate->heaviest].type;
    if (table == NO_ID || ledger->tree.nodes.items[candidate->node].parent == ROOT_PATH ||
        snapshot->classes.traits.items[table] & (TRAIT_INSTANCE | TRAIT_MODULES) ||
        type == TYPE_FUNCTION || !is_scattered(candidate, candidate->heaviest))
        return false;
    int64_t notable = ledger_subtree_growth(ledger, candidate->heaviest) / NOTABLE_KEY_SHARE;
    size_t keys = 0;
    EACH_CHILD(&ledger->tree, candidate->node, child)
    keys += is_scattered(candidate, child) && ledger_subtree_growth(ledger, child) > notable;
    return keys >= FEWEST_KEYS;
}

static void examine(Ledger *ledger, Survey *surveys, PathId node) {
    Candidate candidate = {ledger, surveys, node};
    int64_t most = 0;
    EACH_CHILD(&ledger->tree, node, child) {
        int64_t growth =
            ledger->tree.nodes.items[child].is_field ? ledger_subtree_growth(ledger, child) : 0;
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
    ledger->accounts.items[candidate.heaviest].is_data_tree = true;
    EACH_CHILD(&ledger->tree, node, child) {
        if (child == candidate.heaviest || is_interchangeable(&candidate, child) ||
            (scattered && is_scattered(&candidate, child)))
            surveys[child].tree = candidate.heaviest;
    }
}

bool data_trees_join(Ledger *ledger) {
    Survey *surveys = calloc(ledger->tree.nodes.count, sizeof *surveys);
    if (!surveys)
        return false;
    find_peaks(ledger, surveys);
    for (PathId node = 1; node < ledger->tree.nodes.count; node++) {
        Survey *survey = &surveys[node];
        const Survey *parent = &surveys[ledger->tree.nodes.items[node].parent];
        survey->tree = survey->tree ? survey->tree : parent->tree;
        survey->is_in_leak = parent->is_in_leak || ledger_own_growth(ledger, node).count > 1;
        if (!survey->tree && !survey->is_in_leak)
            examine(ledger, surveys, node);
        else if (survey->tree && survey->tree != node)
            ledger_join(ledger, node, survey->tree);
    }
    free(surveys);
    return true;
}
