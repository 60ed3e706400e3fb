#include "lheap/leaks/books.h"

#include "lheap/leaks/moves.h"

/* A snapshot between the first and the last keeps only its amounts. */
typedef VEC(Amount) Amounts;

static bool count_earlier(Books *books, const Snapshot *snapshot, Census *census, int64_t *moved) {
    return census_take(census, &books->tree, snapshot) &&
           census_catch_up(&books->last, &books->tree) &&
           moves_follow(&books->tree, census, &books->last, moved);
}

static bool count_between(Books *books, const Snapshot *snapshot, Amounts *amounts) {
    Census census = {0};
    int64_t moved = 0;
    bool done = count_earlier(books, snapshot, &census, &moved) &&
                VEC_EXTEND(amounts, census.tallies.count);
    for (PathId node = 0; done && node < amounts->count; node++)
        amounts->items[node] = census.tallies.items[node].amount;
    census_free(&census);
    return done;
}

static void fill(Books *books, const Amounts *between) {
    for (PathId node = (PathId)books->tree.nodes.count; node-- > 0;) {
        Amount first = books->first.tallies.items[node].amount;
        Amount last = books->last.tallies.items[node].amount;
        Amount *history = books_history(books, node);
        for (size_t i = 0; i < books->intervals; i++) {
            if (i + 1 == books->intervals)
                history[i] = last;
            else if (node < between[i].count)
                history[i] = between[i].items[node];
            amount_add(&history[i], first, -1);
        }
        int64_t *subtree = books->accounts.items[node].subtree;
        subtree[0] += first.bytes;
        subtree[1] += last.bytes;
        for (size_t side = 0; side < 2 && node != ROOT_PATH; side++)
            books->accounts.items[books->tree.nodes.items[node].parent].subtree[side] +=
                subtree[side];
    }
}

/* The last snapshot is counted first, since it shows best which keys are data. */
bool books_open(Books *books, Snapshot *const *series, size_t count) {
    PathTree *tree = &books->tree;
    Amounts *between = calloc(count, sizeof *between);
    books->intervals = count - 1;
    bool done = between && path_tree_init(tree) &&
                census_take(&books->last, tree, series[count - 1]) &&
                count_earlier(books, series[0], &books->first, &books->moved);
    for (size_t i = 1; done && i + 1 < count; i++)
        done = count_between(books, series[i], &between[i - 1]);
    done = done && census_catch_up(&books->first, tree) &&
           VEC_EXTEND(&books->accounts, tree->nodes.count) &&
           VEC_EXTEND(&books->growth, tree->nodes.count * books->intervals);
    if (done)
        fill(books, between);
    for (size_t i = 0; between && i < count; i++)
        VEC_FREE(&between[i]);
    free(between);
    return done;
}

void books_free(Books *books) {
    path_tree_free(&books->tree);
    census_free(&books->first);
    census_free(&books->last);
    VEC_FREE(&books->growth);
    VEC_FREE(&books->accounts);
}

void books_pour(Books *books, PathId from, PathId to, int64_t part, int64_t whole) {
    for (size_t i = 0; i < books->intervals; i++) {
        Amount poured = amount_share(books_history(books, from)[i], part, whole);
        amount_add(&books_history(books, from)[i], poured, -1);
        amount_add(&books_history(books, to)[i], poured, 1);
    }
}

void books_join(Books *books, PathId from, PathId to) {
    books->accounts.items[from].gathered = books_growth(books, from).bytes;
    books->accounts.items[from].joined = to;
    books_pour(books, from, to, 1, 1);
}

PathId books_head(const Books *books, PathId node) {
    while (books->accounts.items[node].joined)
        node = books->accounts.items[node].joined;
    return node;
}
