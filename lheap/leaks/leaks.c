#include "lheap/leaks/leaks.h"

#include "core/base/units.h"
#include "lheap/leaks/examples.h"
#include "lheap/leaks/gather.h"
#include "lheap/leaks/holders.h"
#include "lheap/leaks/row_classes.h"
#include "lheap/leaks/row_sites.h"

#include <errno.h>

/* A table that fills its spare room is growing, although its size moves only when it doubles. A
 * buffer that has filled still changes by a few bytes, which is no growth. */
static bool grew_steadily(const Books *books, PathId head) {
    enum { LEAST_SHARE = 1000, LEAST_SHARE_WITHOUT_OBJECTS = 20 };
    const Amount *history = books_history(books, head);
    int64_t mean = books_growth(books, head).bytes / (int64_t)books->intervals;
    for (size_t i = 0; i < books->intervals; i++) {
        Amount step = history[i];
        if (i)
            amount_add(&step, history[i - 1], -1);
        if (larger(step.bytes, step.bytes - step.spare) <=
            mean / (step.count > 0 ? LEAST_SHARE : LEAST_SHARE_WITHOUT_OBJECTS))
            return false;
    }
    return true;
}

/* What lprof itself keeps in the heap is no leak of the program's: the handles of the earlier
 * snapshots, and its tables in the registry. */
static bool is_our_own(const Books *books, PathId head) {
    const Snapshot *snapshot = books->last.snapshot;
    ObjectIndex example = books_example(books, head);
    if (example == NO_ID)
        return false;
    if (span_is(class_name(&snapshot->classes, example), SNAPSHOT_CLASS))
        return books_own_growth(books, head).count <= (int64_t)books->intervals;
    Step step = census_step(&books->last, example);
    return books->tree.nodes.items[head].is_field && step.edge != NO_ID &&
           span_is(class_name(&snapshot->classes, step.from), "(registry)") &&
           span_starts_with(edge_variable(&snapshot->graph, step.edge), span_of("lprof."));
}

static int64_t counted_bytes(const Census *census) {
    const Graph *graph = &census->snapshot->graph;
    return (int64_t)graph->bytes + graph->external_bytes - census->garbage;
}

static bool close_books(Verdict *verdict) {
    const Books *books = &verdict->books;
    Balance *balance = &verdict->balance;
    *balance = (Balance){.growth = counted_bytes(&books->last) - counted_bytes(&books->first),
                         .moved = books->moved,
                         .freed = books->moved,
                         .garbage = books->last.garbage - books->first.garbage};
    for (PathId node = 0; node < books->tree.nodes.count; node++) {
        Amount growth = books_growth(books, node);
        if (growth.bytes <= 0) {
            balance->freed -= growth.bytes;
        } else if (is_our_own(books, node)) {
            balance->moved += growth.bytes;
        } else {
            Leak row = {.head = node,
                        .bytes = growth.bytes - growth.external,
                        .external = growth.external,
                        .is_steady = grew_steadily(books, node)};
            balance->leaked += growth.bytes;
            if (!VEC_PUSH(&verdict->rows, row))
                return false;
        }
    }
    return true;
}

static int compare_leaks(const void *left, const void *right) {
    const Leak *a = left;
    const Leak *b = right;
    int order = descending(a->is_steady, b->is_steady);
    order = order ? order : descending(a->bytes + a->external, b->bytes + b->external);
    return order ? order : descending(b->head, a->head);
}

static bool index_rows(Verdict *verdict) {
    size_t count = verdict->books.tree.nodes.count;
    if (!VEC_EXTEND(&verdict->row_of, count) || !VEC_EXTEND(&verdict->visits, count))
        return false;
    uint32_t *row_of = verdict->row_of.items;
    for (PathId node = 0; node < count; node++)
        row_of[node] = NO_ID;
    for (uint32_t row = 0; row < verdict->rows.count; row++)
        row_of[verdict->rows.items[row].head] = row;
    for (PathId node = 0; node < count; node++)
        row_of[node] = row_of[books_head(&verdict->books, node)];
    return true;
}

Status leaks_judge(Verdict *verdict, Snapshot *const *series, size_t count) {
    enum { WALKS_OF_THE_HEAP = 2, STEPS_BESIDES = 1 << 20 };
    verdict->steps_left =
        WALKS_OF_THE_HEAP * series[count - 1]->graph.objects.count + STEPS_BESIDES;
    if (!books_open(&verdict->books, series, count) || !gather_rows(&verdict->books) ||
        !close_books(verdict))
        return ENOMEM;
    VEC_SORT(&verdict->rows, compare_leaks);
    bool done = !verdict->rows.count || (index_rows(verdict) && row_classes_choose(verdict) &&
                                         row_sites_find(verdict) && holders_find(verdict));
    if (done)
        examples_find(verdict);
    return done ? STATUS_OK : ENOMEM;
}

void leaks_free(Verdict *verdict) {
    books_free(&verdict->books);
    VEC_FREE(&verdict->rows);
    VEC_FREE(&verdict->holders);
    VEC_FREE(&verdict->row_of);
    VEC_FREE(&verdict->visits);
}
