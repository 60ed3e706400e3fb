#include "core/base/sort.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t size;
    int (*compare)(const void *, const void *);
    char *spare; /* has room for half of the items */
} Sorter;

/* The first run is moved out, so the merged one never overtakes what is left of the second. */
__attribute__((always_inline)) static inline void
merge(const Sorter *sorter, char *items, char *second, const char *end, size_t size) {
    const char *first = memcpy(sorter->spare, items, (size_t)(second - items));
    const char *first_end = first + (second - items);
    for (; first < first_end && second < end; items += size) {
        if (sorter->compare(first, second) <= 0) {
            memcpy(items, first, size);
            first += size;
        } else {
            memcpy(items, second, size);
            second += size;
        }
    }
    memcpy(items, first, (size_t)(first_end - first));
}

/* The common sizes are passed to `merge` as constants, which makes each copy one instruction. It
 * recurses once for each bit of `count`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_run(const Sorter *sorter, char *items, size_t count) {
    if (count < 2)
        return;
    char *second = items + count / 2 * sorter->size;
    const char *end = items + count * sorter->size;
    sort_run(sorter, items, count / 2);
    sort_run(sorter, second, count - count / 2);
    if (sorter->compare(second - sorter->size, second) <= 0)
        return;
    if (sorter->size == sizeof(uint32_t))
        merge(sorter, items, second, end, sizeof(uint32_t));
    else if (sorter->size == sizeof(uint64_t))
        merge(sorter, items, second, end, sizeof(uint64_t));
    else
        merge(sorter, items, second, end, sorter->size);
}

void sort_stably(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *)) {
    _Alignas(max_align_t) char small[512];
    size_t needed = count / 2 * size;
    Sorter sorter = {size, compare, needed <= sizeof small ? small : malloc(needed)};
    if (sorter.spare)
        sort_run(&sorter, items, count);
    else
        qsort(items, count, size, compare);
    if (sorter.spare != small)
        free(sorter.spare);
}
