#include "core/profile/alignment.h"

#include <errno.h>

/* Longer lists are matched by position. */
enum { LARGEST_ALIGNMENT = 1 << 20 };

static int compare_items(const void *left, const void *right) {
    const Item *a = left;
    const Item *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->line != b->line ? descending(b->line, a->line) : descending(b->function, a->function);
}

/* Always positive, so that items whose costs differ tenfold still pair up: a diff is meant to find
 * those. */
static float likeness(const Item *a, const Item *b) {
    float low = (float)llabs(a->weight < b->weight ? a->weight : b->weight);
    float high = (float)llabs(a->weight < b->weight ? b->weight : a->weight);
    return 0.05F + (high > low ? low / high : 1) + (a->line == b->line ? 0.3F : 0);
}

/* Pairs the items so that their order is kept and the total likeness is greatest. */
static bool align(Item *older, size_t rows, const Item *newer, size_t columns, size_t first_newer) {
    size_t width = columns + 1;
    float *best =
        rows * columns <= LARGEST_ALIGNMENT ? calloc((rows + 1) * width, sizeof *best) : NULL;
    for (size_t i = rows; best && i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            float paired = best[(i + 1) * width + j + 1] + likeness(&older[i], &newer[j]);
            float skipped = best[(i + 1) * width + j] > best[i * width + j + 1]
                                ? best[(i + 1) * width + j]
                                : best[i * width + j + 1];
            best[i * width + j] = paired > skipped ? paired : skipped;
        }
    }
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (best && best[i * width + j] == best[(i + 1) * width + j])
            i++;
        else if (best && best[i * width + j] == best[i * width + j + 1])
            j++;
        else
            older[i++].partner = (uint32_t)(first_newer + j++);
    }
    bool done = best || rows * columns > LARGEST_ALIGNMENT;
    free(best);
    return done;
}

static size_t end_of_group(const Items *items, size_t at, uint64_t group) {
    while (at < items->count && items->items[at].group == group)
        at++;
    return at;
}

Status align_groups(Items *older, Items *newer) {
    VEC_SORT(older, compare_items);
    VEC_SORT(newer, compare_items);
    for (size_t i = 0, j = 0; i < older->count;) {
        uint64_t group = older->items[i].group;
        while (j < newer->count && newer->items[j].group < group)
            j++;
        size_t rows = end_of_group(older, i, group) - i;
        size_t columns = end_of_group(newer, j, group) - j;
        if (columns && !align(older->items + i, rows, newer->items + j, columns, j))
            return ENOMEM;
        i += rows;
    }
    return STATUS_OK;
}
