/* Finds the cell that an allocation belongs to. Runs inside the allocator: no Lua API. */
#pragma once

#include "core/runtime/code/stack.h"
#include "core/runtime/recording/recording.h"
#include "core/vm/blocks.h"

/* For an allocation that one of our own functions asks for. */
#define OWN_ALLOCATION (NO_ID - 1)

enum { RECENT_SITE_BITS = 13 };

typedef struct {
    uint64_t key;
    CellId cell;
} RecentSite;

/* A zeroed one is ready, once it has a recording and `code_generation`. */
typedef struct {
    Recording *recording;
    bool sees_every_request; /* not sampling, so threads and stacks can be cached */
    ChainMemory threads;
    bool beyond_reach; /* Lua may be running further up a fiber's stack than was searched */
    CounterHints hints;
    Stack stack;
    uint64_t digest;          /* of the latest stack */
    int constructor_plus_one; /* of the latest allocation */
    uint64_t epoch;
    const uint64_t *code_generation;
    RecentSite recent[1 << RECENT_SITE_BITS];
} Locator;

/* Fills in the allocation's chain and thread. Returns NO_ID for lack of memory. Keeps errno. */
CellId locator_find(Locator *locator, Allocation *allocation);

static inline void locator_forget_sites(Locator *locator) {
    locator->epoch++;
}

void locator_free(Locator *locator);
