/* The newest items of a sequence, numbered from its start. Adding is safe in a signal handler. A
 * zeroed one is empty, and every call on it takes the same item size and capacity. */
#pragma once

#include "core/base/vec.h"

typedef struct {
    Vec items;
    size_t first;
    size_t end;
} Ring;

static inline void *ring_at(const Ring *ring, size_t item_size, size_t capacity, size_t number) {
    return (char *)ring->items.items + number % capacity * item_size;
}

/* Does nothing for lack of memory. */
static inline void ring_add(Ring *ring, const void *item, size_t item_size, size_t capacity) {
    ring->items.source = MEMORY_PAGES;
    if (ring->end < capacity && !vec_reserve(&ring->items, (ring->end + 1) * item_size))
        return;
    memcpy(ring_at(ring, item_size, capacity, ring->end++), item, item_size);
    ring->first += ring->end - ring->first > capacity;
}

static inline void ring_cut(Ring *ring, size_t end) {
    ring->end = end;
    ring->first = ring->first < end ? ring->first : end;
}

static inline void ring_free(Ring *ring) {
    vec_free(&ring->items);
    *ring = (Ring){0};
}
