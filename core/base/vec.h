/* Growable arrays. A zeroed one is empty and lives on the heap. */
#pragma once

#include "core/base/memory.h"

#include <stdbool.h>

typedef struct {
    void *items;
    size_t count;
    size_t capacity_bytes;
    MemorySource source;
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

/* Leaves the vector empty and usable. */
void vec_free(Vec *vec);

/* NOLINTNEXTLINE(bugprone-sizeof-expression): items may be pointers */
#define VEC_EXTEND(vec, added) vec_extend(&(vec)->any, sizeof *(vec)->items, added)
#define VEC_PUSH(vec, item) (VEC_EXTEND(vec, 1) && ((vec)->items[(vec)->count - 1] = (item), true))
#define VEC_FREE(vec) vec_free(&(vec)->any)
