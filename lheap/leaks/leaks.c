#include "lheap/leaks/leaks.h"

#include "core/base/units.h"
#include "lheap/leaks/gather.h"
#include "lheap/leaks/holders.h"
#include "lheap/leaks/labels.h"
#include "lheap/leaks/origins.h"

#include <errno.h>

/* A buffer that has filled still changes by a few bytes, which is no growth. */
static bool grew_steadily(const Ledger *ledger, PathId head) {
    enum { LEAST_SHARE = 1000, LEAST_SHARE_WITHOUT_OBJECTS = 5 };
    const Amount *history = ledger_history(ledger, head);
    int64_t mean = ledger_growth(ledger, head).bytes / (int64_t)ledger->intervals;
    for (size_t i = 0; i < ledger->intervals; i++) {
        Amount step = history[i];
        if (i)
            amount_add(&step, history[i - 1], -1);
        if (step.bytes <= mean / (step.count > 0 ? LEAST_SHARE : LEAST_SHARE_WITHOUT_OBJECTS))
            return false;
    }
    return true;
}

/* Each snapshot holds the handles of those before it. */
static bool is_own_handles(const Ledger *ledger, PathId head) {
    ObjectIndex example = ledger_example(ledger, head);
    return example != NO_ID &&
           ledger_own_growth(ledger, head).count <= (int64_t)ledger->intervals &&
           span_is(class_name(&ledger->last.snapshot->classes, example), SNAPSHOT_CLASS);
}

static int64_t counted_bytes(const Census *census) {
    const Graph *graph = &census->snapshot->graph;
    return (int64_t)graph->bytes + graph->external_bytes - census->garbage;
}

static bool close_books(Verdict *verdict) {
    const Ledger *ledger = &verdict->ledger;
    Balance *balance = &verdict->balance;
    *balance = (Balance){.growth = counted_bytes(&ledger->last) - counted_bytes(&ledger->first),
                         .moved = ledger->moved,
                         .freed = ledger->moved,
                         .garbage = ledger->last.garbage - ledger->first.garbage};
    for (PathId node = 0; node < ledger->tree.nodes.count; node++) {
        Amount growth = ledger_growth(ledger, node);
        if (growth.bytes <= 0) {
            balance->freed -= growth.bytes;
        } else if (is_own_handles(ledger, node)) {
            balance->moved += growth.bytes;
        } else {
            Leak row = {.head = node,
                        .bytes = growth.bytes - growth.external,
                        .external = growth.external,
                        .is_steady = grew_steadily(ledger, node)};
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
    size_t count = verdict->ledger.tree.nodes.count;
    if (!VEC_EXTEND(&verdict->row_of, count) || !VEC_EXTEND(&verdict->visits, count))
        return false;
    uint32_t *row_of = verdict->row_of.items;
    for (PathId node = 0; node < count; node++)
        row_of[node] = NO_ID;
    for (uint32_t row = 0; row < verdict->rows.count; row++)
        row_of[verdict->rows.items[row].head] = row;
    for (PathId node = 0; node < count; node++)
        row_of[node] = row_of[ledger_head(&verdict->ledger, node)];
    return true;
}

Status leaks_judge(Verdict *verdict, Snapshot *const *series, size_t count) {
    enum { WALKS_OF_THE_HEAP = 2, STEPS_BESIDES = 1 << 20 };
    verdict->steps_left =
        WALKS_OF_THE_HEAP * series[count - 1]->graph.objects.count + STEPS_BESIDES;
    if (!ledger_open(&verdict->ledger, series, count) || !gather_rows(&verdict->ledger) ||
        !close_books(verdict))
        return ENOMEM;
    VEC_SORT(&verdict->rows, compare_leaks);
    bool done = !verdict->rows.count || (index_rows(verdict) && labels_choose(verdict) &&
                                         origins_find(verdict) && holders_find(verdict));
    return done ? STATUS_OK : ENOMEM;
}

void leaks_free(Verdict *verdict) {
    ledger_free(&verdict->ledger);
    VEC_FREE(&verdict->rows);
    VEC_FREE(&verdict->holders);
    VEC_FREE(&verdict->row_of);
    VEC_FREE(&verdict->visits);
}
