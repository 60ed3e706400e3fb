#include "core/base/vec.h"

#include <stdint.h>
#include <string.h>

bool vec_reserve(Vec *vec, size_t bytes) {
    if (vec->items && bytes <= vec->capacity_bytes)
        return true;
    size_t smallest = vec->source == MEMORY_PAGES ? 4096 : 64;
    size_t capacity = 2 * vec->capacity_bytes > smallest ? 2 * vec->capacity_bytes : smallest;
    if (capacity < bytes)
        capacity = bytes;
    void *items = memory_resize(vec->source, vec->borrowed ? NULL : vec->items, vec->capacity_bytes,
                                capacity);
    if (!items)
        return false;
    if (vec->borrowed && vec->items)
        memcpy(items, vec->items, vec->capacity_bytes);
    vec->borrowed = false;
    vec->items = items;
    vec->capacity_bytes = capacity;
    return true;
}

void *vec_extend(Vec *vec, size_t item_size, size_t added) {
    if (added > SIZE_MAX / 4 / item_size || !vec_reserve(vec, (vec->count + added) * item_size))
        return NULL;
    char *first = (char *)vec->items + vec->count * item_size;
    memset(first, 0, added * item_size);
    vec->count += added;
    return first;
}

void *vec_large(Vec *vec, size_t item_size, size_t count) {
    vec->source = MEMORY_PAGES;
    if (!vec_reserve(vec, count * item_size))
        return NULL;
    vec->count = count;
    return vec->items;
}

void *vec_seed(const VecSeed *seeds, size_t count) {
    size_t total = sizeof(uint64_t);
    for (size_t i = 0; i < count; i++)
        total += seeds[i].bytes;
    char *block = calloc(1, total);
    for (size_t i = 0, at = 0; block && i < count; at += seeds[i++].bytes)
        *seeds[i].vec = (Vec){block + at, 0, seeds[i].bytes, MEMORY_PAGES, true};
    return block;
}

void vec_trim(Vec *vec, size_t item_size) {
    size_t bytes = vec->count * item_size + 1;
    void *items = bytes < vec->capacity_bytes && !vec->borrowed
                      ? memory_resize(vec->source, vec->items, vec->capacity_bytes, bytes)
                      : NULL;
    if (items) {
        vec->items = items;
        vec->capacity_bytes = bytes;
    }
}

void vec_free(Vec *vec) {
    if (!vec->borrowed)
        memory_free(vec->source, vec->items, vec->capacity_bytes);
    *vec = (Vec){.source = vec->source};
}
