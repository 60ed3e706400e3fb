#include "core/base/pool.h"

/* Sets `key` to the text's key in the map, or to the free key that it would get. */
static StringId search(const Pool *pool, Span text, uint64_t *key) {
    StringId id;
    *key = hash_span(0, text);
    while ((id = map_get(&pool->by_hash, *key)) != NO_ID && !span_equal(pool_get(pool, id), text))
        ++*key;
    return id;
}

StringId pool_find(const Pool *pool, Span text) {
    uint64_t key;
    return search(pool, text, &key);
}

StringId pool_intern(Pool *pool, Span text) {
    uint64_t key;
    StringId known = search(pool, text, &key);
    if (known != NO_ID)
        return known;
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

void pool_free(Pool *pool) {
    VEC_FREE(&pool->bytes);
    VEC_FREE(&pool->ends);
    map_free(&pool->by_hash);
}
