/* An allocator for Lua that keeps small blocks on free lists. */
#pragma once

#include <stddef.h>

enum { POOL_STEP = 8, POOL_LARGEST = 256 };

/* A zeroed one is empty. */
typedef struct {
    void *free_lists[POOL_LARGEST / POOL_STEP + 1];
    void *slabs;
    size_t left; /* in the newest slab */
} Pool;

void *pool_allocate(void *pool, void *block, size_t old_size, size_t size);
void pool_free(Pool *pool);
