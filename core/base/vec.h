/* Growable arrays. A zeroed one is empty and lives on the heap. */
#pragma once

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/base/span.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    void *items;
    size_t count;
    size_t capacity_bytes;
    MemorySource source;
    bool borrowed; /* `items` is part of a block that vec_seed has made */
} Vec;

/* A Vec whose `items` have a type. */
#define VEC(Item)                                                                                  \
    union {                                                                                        \
        Vec any;                                                                                   \
        struct {                                                                                   \
            Item *items; /* NOLINT(bugprone-macro-parentheses) */                                  \
            size_t count;                                                                          \
        };                                                                                         \
    }

/* Appends `added` zeroed items and returns the first, or NULL for lack of memory. */
void *vec_extend(Vec *vec, size_t item_size, size_t added);

bool vec_reserve(Vec *vec, size_t bytes);

/* Gives a vector that has no memory yet `count` zeroed items, in fresh pages. NULL on failure. */
void *vec_large(Vec *vec, size_t item_size, size_t count);

typedef struct {
    Vec *vec;
    size_t bytes; /* a multiple of 8 */
} VecSeed;

/* Gives empty vectors their first, zeroed room in one malloc'd block, so that those which stay
 * small need no page each. The caller frees the block after them. NULL for lack of memory. */
void *vec_seed(const VecSeed *seeds, size_t count);

/* Gives spare capacity back. */
void vec_trim(Vec *vec, size_t item_size);

/* Leaves the vector empty and usable. */
void vec_free(Vec *vec);

static inline bool vec_has_room(Vec *vec, size_t item_size) {
    size_t bytes = (vec->count + 1) * item_size;
    return bytes <= vec->capacity_bytes || vec_reserve(vec, bytes);
}

/* NOLINTNEXTLINE(bugprone-sizeof-expression): items may be pointers */
#define VEC_ITEM_SIZE(vec) (sizeof *(vec)->items)
#define VEC_EXTEND(vec, added) vec_extend(&(vec)->any, VEC_ITEM_SIZE(vec), added)
#define VEC_LARGE(vec, count) vec_large(&(vec)->any, VEC_ITEM_SIZE(vec), count)
#define VEC_TRIM(vec) vec_trim(&(vec)->any, VEC_ITEM_SIZE(vec))
#define VEC_FREE(vec) vec_free(&(vec)->any)

#define VEC_SEED(vec, room) ((VecSeed){&(vec)->any, (room)*VEC_ITEM_SIZE(vec)})

/* False for lack of memory. */
#define VEC_PUSH(vec, item)                                                                        \
    (vec_has_room(&(vec)->any, VEC_ITEM_SIZE(vec)) &&                                              \
     ((vec)->items[(vec)->count] = (item), ++(vec)->count))

/* Takes a comparison as qsort does. */
#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count ? sort_stably((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), compare) : (void)0)

/* For comparisons that put the largest first. */
static inline int descending(int64_t a, int64_t b) {
    return (a < b) - (a > b);
}

typedef VEC(char) Bytes;
typedef VEC(uint32_t) Ids;

static inline Span bytes_span(const Bytes *bytes) {
    return (Span){bytes->items, bytes->count};
}
