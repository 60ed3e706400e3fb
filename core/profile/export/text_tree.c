/* The heaviest branches of the call tree. */
#include "core/profile/export/text.h"
#include "core/profile/query.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    int64_t weight;
    size_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return a->index < b->index ? -1 : 1;
}

static int compare_indices(const void *left, const void *right) {
    return ((const Ranked *)left)->index < ((const Ranked *)right)->index ? -1 : 1;
}

/* Puts the `limit` heaviest branches first, in outline order. No branch outranks its parent. */
static size_t choose_branches(const Outline *outline, size_t limit, Ranked *ranked) {
    for (size_t i = outline->count; i-- > 1;) {
        const Branch *branch = &outline->items[i];
        ranked[i].index = i;
        if (ranked[i].weight < llabs(branch->total))
            ranked[i].weight = llabs(branch->total);
        if (ranked[branch->parent].weight < ranked[i].weight)
            ranked[branch->parent].weight = ranked[i].weight;
    }
    size_t count = outline->count - 1;
    qsort(ranked + 1, count, sizeof *ranked, compare_ranked);
    count = count < limit ? count : limit;
    qsort(ranked + 1, count, sizeof *ranked, compare_indices);
    return count;
}

void text_put_tree(const Report *report, size_t limit, Sink *sink) {
    const Profile *profile = report->profile;
    bool inverted = report->view == VIEW_INVERTED;
    int64_t whole = profile->magnitudes[report->metric];
    Outline outline = {0};
    VEC(Ranked) ranked = {0};
    Status status = query_outline(profile, report->metric, inverted, &outline);
    if (!status && !VEC_EXTEND(&ranked, outline.count))
        status = ENOMEM;
    sink_fail(sink, status);
    if (!status) {
        TextTable grid = {.alignment = inverted ? "rrlp" : "rrrrlp"};
        text_table_row(
            &grid, inverted ? (const char *[]){"Self", "", "Function and its callers", "Defined at"}
                            : (const char *[]){"Total", "", "Self", "", "Function", "Defined at"});
        size_t shown = choose_branches(&outline, limit, ranked.items);
        for (size_t i = 1; i <= shown; i++) {
            const Branch *branch = &outline.items[ranked.items[i].index];
            text_add_share(&grid, report, branch->total, whole);
            if (!inverted)
                text_add_share(&grid, report, branch->self, whole);
            text_add_function(&grid, profile, profile_function(profile, branch->function),
                              branch->depth);
        }
        text_table_finish(&grid, outline.count - 1 - shown, sink);
    }
    VEC_FREE(&outline);
    VEC_FREE(&ranked);
}
