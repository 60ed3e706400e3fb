#include "core/base/pool.h"

StringId pool_intern(Pool *pool, Span text) {
    uint64_t key = hash_span(0, text);
    for (StringId id; (id = map_get(&pool->by_hash, key)) != NO_ID; key++) {
        if (span_equal(pool_get(pool, id), text))
            return id;
    }
    size_t id = pool->ends.count;
    size_t start = pool->bytes.count;
    if (id == NO_ID || !VEC_EXTEND(&pool->bytes, text.size) ||
        !VEC_PUSH(&pool->ends, pool->bytes.count) || !map_put(&pool->by_hash, key, (StringId)id)) {
        pool->bytes.count = start;
        pool->ends.count = id;
        return NO_ID;
    }
    if (text.size)
        memcpy(pool->bytes.items + start, text.bytes, text.size);
    return (StringId)id;
}

void pool_use_pages(Pool *pool) {
    pool->bytes.any.source = MEMORY_PAGES;
    pool->ends.any.source = MEMORY_PAGES;
    map_use_pages(&pool->by_hash);
}

void pool_free(Pool *pool) {
    VEC_FREE(&pool->bytes);
    VEC_FREE(&pool->ends);
    map_free(&pool->by_hash);
}
