#include "lheap/leaks/ledger.h"

#include "lheap/leaks/moves.h"

/* A snapshot between the first and the last keeps only its amounts. */
typedef VEC(Amount) Amounts;

static bool count_earlier(Ledger *ledger, const Snapshot *snapshot, Census *census,
                          int64_t *moved) {
    return census_take(census, &ledger->tree, snapshot) &&
           census_catch_up(&ledger->last, &ledger->tree) &&
           moves_follow(&ledger->tree, census, &ledger->last, moved);
}

static bool count_between(Ledger *ledger, const Snapshot *snapshot, Amounts *amounts) {
    Census census = {0};
    int64_t moved = 0;
    bool done = count_earlier(ledger, snapshot, &census, &moved) &&
                VEC_EXTEND(amounts, census.tallies.count);
    for (PathId node = 0; done && node < amounts->count; node++)
        amounts->items[node] = census.tallies.items[node].amount;
    census_free(&census);
    return done;
}

static void fill(Ledger *ledger, const Amounts *between) {
    for (PathId node = (PathId)ledger->tree.nodes.count; node-- > 0;) {
        Amount first = ledger->first.tallies.items[node].amount;
        Amount last = ledger->last.tallies.items[node].amount;
        Amount *history = ledger_history(ledger, node);
        for (size_t i = 0; i < ledger->intervals; i++) {
            if (i + 1 == ledger->intervals)
                history[i] = last;
            else if (node < between[i].count)
                history[i] = between[i].items[node];
            amount_add(&history[i], first, -1);
        }
        int64_t *subtree = ledger->accounts.items[node].subtree;
        subtree[0] += first.bytes;
        subtree[1] += last.bytes;
        for (size_t side = 0; side < 2 && node != ROOT_PATH; side++)
            ledger->accounts.items[ledger->tree.nodes.items[node].parent].subtree[side] +=
                subtree[side];
    }
}

/* The last snapshot is counted first, since it shows best which keys are data. */
bool ledger_open(Ledger *ledger, Snapshot *const *series, size_t count) {
    PathTree *tree = &ledger->tree;
    Amounts *between = calloc(count, sizeof *between);
    ledger->intervals = count - 1;
    bool done = between && path_tree_init(tree) &&
                census_take(&ledger->last, tree, series[count - 1]) &&
                count_earlier(ledger, series[0], &ledger->first, &ledger->moved);
    for (size_t i = 1; done && i + 1 < count; i++)
        done = count_between(ledger, series[i], &between[i - 1]);
    done = done && census_catch_up(&ledger->first, tree) &&
           VEC_EXTEND(&ledger->accounts, tree->nodes.count) &&
           VEC_EXTEND(&ledger->growth, tree->nodes.count * ledger->intervals);
    if (done)
        fill(ledger, between);
    for (size_t i = 0; between && i < count; i++)
        VEC_FREE(&between[i]);
    free(between);
    return done;
}

void ledger_free(Ledger *ledger) {
    path_tree_free(&ledger->tree);
    census_free(&ledger->first);
    census_free(&ledger->last);
    VEC_FREE(&ledger->growth);
    VEC_FREE(&ledger->accounts);
}

void ledger_pour(Ledger *ledger, PathId from, PathId to, int64_t part, int64_t whole) {
    for (size_t i = 0; i < ledger->intervals; i++) {
        Amount poured = amount_share(ledger_history(ledger, from)[i], part, whole);
        amount_add(&ledger_history(ledger, from)[i], poured, -1);
        amount_add(&ledger_history(ledger, to)[i], poured, 1);
    }
}

void ledger_join(Ledger *ledger, PathId from, PathId to) {
    ledger->accounts.items[from].gathered = ledger_growth(ledger, from).bytes;
    ledger->accounts.items[from].joined = to;
    ledger_pour(ledger, from, to, 1, 1);
}

PathId ledger_head(const Ledger *ledger, PathId node) {
    while (ledger->accounts.items[node].joined)
        node = ledger->accounts.items[node].joined;
    return node;
}
