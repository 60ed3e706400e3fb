/* Finds the cell that an allocation belongs to. Runs inside the allocator: no Lua API. */
#pragma once

#include "core/runtime/code/stack.h"
#include "core/runtime/recording/recording.h"
#include "core/vm/blocks.h"

/* For an allocation that one of our own functions asks for. */
#define OWN_ALLOCATION (NO_ID - 1)

enum { RECENT_SITE_BITS = 13 };

/* The functions on the stack decide which frame is the caller, but not where that frame has got to.
 */
typedef struct {
    uint64_t key;
    uintptr_t caller_counter;
    uint32_t caller_level; /* how many frames lie inside the caller; 0 if there is none */
    CellId cell;
} RecentSite;

typedef struct {
    Recording *recording;
    bool sees_every_request; /* not sampling, so threads and stacks can be cached */
    ChainMemory threads;
    bool beyond_reach; /* Lua may be running further up a fiber's stack than was searched */
    const Contexts *contexts;
    LabelsId labels;       /* of those threads */
    uint64_t labels_stamp; /* the contexts' last stamp when they were found */
    CounterHints hints;
    Stack stack;
    uint64_t digest;          /* of the latest stack */
    VEC(uintptr_t) counters;  /* of its innermost frames */
    int constructor_plus_one; /* of the latest allocation */
    uint64_t epoch;
    const uint64_t *code_generation;
    RecentSite recent[1 << RECENT_SITE_BITS];
} Locator;

/* For a zeroed locator. Fails for lack of memory. */
bool locator_init(Locator *locator, Recording *recording, const Runtime *runtime);

/* Fills in the allocation's chain and thread. Returns NO_ID for lack of memory. Keeps errno. */
CellId locator_find(Locator *locator, Allocation *allocation);

static inline void locator_forget_sites(Locator *locator) {
    locator->epoch++;
}

/* For a recording that has been emptied. */
static inline void locator_restart(Locator *locator) {
    locator_forget_sites(locator);
    locator->labels_stamp = 0;
}

void locator_free(Locator *locator);
