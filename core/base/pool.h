/* Interned byte strings: equal bytes get one id, counted from 0. A zeroed pool is empty. */
#pragma once

#include "core/base/map.h"

typedef uint32_t StringId;

typedef struct {
    VEC(char) bytes;
    VEC(size_t) ends;
    Map by_hash;
} Pool;

/* NO_ID for lack of memory. `text` must not point into this pool. */
StringId pool_intern(Pool *pool, Span text);

/* NO_ID if it is absent. */
StringId pool_find(const Pool *pool, Span text);

/* Valid until the next pool_intern. */
static inline Span pool_get(const Pool *pool, StringId id) {
    size_t start = id ? pool->ends.items[id - 1] : 0;
    return (Span){pool->bytes.items + start, pool->ends.items[id] - start};
}

static inline size_t pool_count(const Pool *pool) {
    return pool->ends.count;
}

void pool_free(Pool *pool);
