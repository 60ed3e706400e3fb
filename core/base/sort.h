/* qsort, but equal items keep their order. C libraries differ in that, and a file must give the
 * same report on every system. */
#pragma once

#include <stddef.h>

/* For lack of memory, equal items come in any order. */
void sort_stably(void *items, size_t count, size_t size,
                 int (*compare)(const void *, const void *));
