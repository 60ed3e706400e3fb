/* Finds the cell that an allocation belongs to. Runs inside the allocator: no Lua API. */
#pragma once

#include "core/base/hints.h"
#include "core/runtime/code/stack.h"
#include "core/runtime/recording/recording.h"
#include "core/vm/blocks.h"
#include "core/vm/heap.h"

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
    ExpectedParts expected;
    uint64_t latest_key; /* the stack, line and labels of the latest request */
    int latest_constructor;
    VEC(const void *) calls; /* its innermost frames; any beyond the last are stale */
    uint64_t epoch;
    const uint64_t *code_generation;
    RecentSite recent[1 << RECENT_SITE_BITS];
} Locator;

/* For a zeroed locator. Fails for lack of memory. */
bool locator_init(Locator *locator, Recording *recording, const Runtime *runtime);

/* These two give the cell for a request that is about to be passed on, or NO_ID for lack of memory.
 * They keep errno. Exact mode must also report every block that is freed. */
CellId locator_find_sampled(Locator *locator, Allocation *allocation);
CellId locator_find_exactly(Locator *locator, Allocation *allocation);

static inline void locator_forget_sites(Locator *locator) {
    locator->epoch++;
}

/* Drops whatever is cached that may point into the block. */
static inline void locator_note_free(Locator *locator, const void *block, size_t size) {
    vm_expect_no_parts(&locator->expected);
    if (UNLIKELY(vm_may_be_known_code(block, size)))
        locator_forget_sites(locator);
    if (UNLIKELY(vm_thread_in_block(block, size)))
        vm_chain_note_thread(&locator->threads, vm_thread_in_block(block, size), false);
}

/* For a recording that has been emptied. */
static inline void locator_restart(Locator *locator) {
    locator_forget_sites(locator);
    locator->labels_stamp = 0;
}

void locator_free(Locator *locator);
