#include "lheap/model/groups.h"

static int compare_totals(const void *left, const void *right) {
    const GroupTotal *a = left;
    const GroupTotal *b = right;
    int order = descending(a->retained + a->external, b->retained + b->external);
    return order ? order : descending(b->group, a->group);
}

void groups_finish(GroupTotals *totals) {
    size_t kept = 0;
    for (size_t i = 0; i < totals->count; i++) {
        if (totals->items[i].count)
            totals->items[kept++] = totals->items[i];
    }
    totals->count = kept;
    VEC_SORT(totals, compare_totals);
}
