#include "pool.h"

#include <stdlib.h>
#include <string.h>

enum { SLAB_SIZE = 64 * 1024 };

static size_t steps(size_t size) {
    return (size + POOL_STEP - 1) / POOL_STEP;
}

/* Blocks and slabs are linked through their first word. */
static void push(void **list, void *item) {
    *(void **)item = *list;
    *list = item;
}

static void *pop(void **list) {
    void *item = *list;
    *list = *(void **)item;
    return item;
}

static void *take(Pool *pool, size_t size) {
    if (size > POOL_LARGEST)
        return malloc(size);
    if (pool->free_lists[steps(size)])
        return pop(&pool->free_lists[steps(size)]);
    if (pool->left < POOL_LARGEST + sizeof(void *)) {
        void *slab = malloc(SLAB_SIZE);
        if (!slab)
            return NULL;
        push(&pool->slabs, slab);
        pool->left = SLAB_SIZE;
    }
    pool->left -= steps(size) * POOL_STEP;
    return (char *)pool->slabs + pool->left;
}

void *pool_allocate(void *pool, void *block, size_t old_size, size_t size) {
    void *moved = size ? take(pool, size) : NULL;
    if (!block)
        return moved;
    /* Lua 5.3 does not allow a shrink to fail. */
    if (size && !moved)
        return size <= old_size ? block : NULL;
    if (moved)
        memcpy(moved, block, size < old_size ? size : old_size);
    if (old_size > POOL_LARGEST)
        free(block);
    else
        push(&((Pool *)pool)->free_lists[steps(old_size)], block);
    return moved;
}

void pool_free(Pool *pool) {
    while (pool->slabs)
        free(pop(&pool->slabs));
}
