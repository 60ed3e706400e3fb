#include "lalloc/locator.h"

#include "core/base/hints.h"
#include "core/os/machine.h"
#include "core/vm/stack_digest.h"

#include <errno.h>

/* Our own frames are not counted in a recording's depth. */
enum { MOST_HIDDEN_FRAMES = 16 };

bool locator_init(Locator *locator, Recording *recording, const Runtime *runtime) {
    locator->recording = recording;
    locator->code_generation = &runtime->code.generation;
    locator->contexts = &runtime->contexts;
    locator->sees_every_request = !recording->facts.interval;
    return !locator->sees_every_request ||
           VEC_EXTEND(&locator->calls, recording->options.depth + MOST_HIDDEN_FRAMES);
}

NEVER_INLINE static void find_threads(Locator *locator) {
    int saved_errno = errno;
    Interrupt here = machine_interrupt(NULL, machine_stack());
    vm_refind_chain(locator->recording->runtime->main, &here, locator->sees_every_request,
                    &locator->threads);
    locator->labels_stamp = 0;
    vm_expect_no_parts(&locator->expected);
    locator->beyond_reach = !locator->threads.chain.count && here.extent == EXTENT_TOO_SHORT;
    errno = saved_errno;
}

NEVER_INLINE static void find_labels(Locator *locator) {
    int saved_errno = errno;
    locator->labels = label_book_of_chain(&locator->recording->labels, locator->contexts,
                                          &locator->threads.chain);
    locator->labels_stamp = locator->contexts->last_stamp;
    errno = saved_errno;
}

static CellId capture_site(Locator *locator, BlockOrigin origin) {
    int saved_errno = errno;
    Recording *recording = locator->recording;
    StackRequest request = {.chain = &locator->threads.chain,
                            .depth = recording->options.depth,
                            .known_pc = origin.constructor + 1,
                            .with_caller = true};
    runtime_enter(recording->runtime);
    CaptureResult result = stack_capture(&recording->runtime->code, &request, &locator->stack);
    runtime_leave(recording->runtime);
    CellId cell = result == CAPTURE_DONE ? OWN_ALLOCATION : NO_ID;
    if (result == CAPTURE_STACK_MOVING || locator->beyond_reach) {
        cell = recording_unknown_cell(recording, (uint8_t)origin.type);
    } else if (result == CAPTURE_DONE && !locator->stack.in_profiler) {
        NodeId node = stack_node(&locator->stack, recording->options.depth, &recording->tree);
        cell =
            tree_cell_like(&recording->tree, (Cell){node, locator->stack.line, (uint8_t)origin.type,
                                                    .labels = locator->labels,
                                                    .caller_line = locator->stack.caller_line});
    }
    errno = saved_errno;
    return cell;
}

NEVER_INLINE static CellId learn_site(Locator *locator, BlockOrigin origin, uint64_t key,
                                      RecentSite *site) {
    CellId cell = capture_site(locator, origin);
    const void *caller = locator->stack.caller;
    size_t level = 0;
    while (caller && level < locator->calls.count && locator->calls.items[level] != caller)
        level++;
    if (level < locator->calls.count)
        *site = (RecentSite){key, caller ? vm_saved_counter(caller) : 0, (uint32_t)level, cell};
    return cell;
}

static RecentSite *recent_site(Locator *locator, uint64_t key) {
    return &locator->recent[key * 0x9E3779B97F4A7C15U >> (64 - RECENT_SITE_BITS)];
}

/* A stack's first calling line is kept under its key, and any other under a key of its own. */
ALWAYS_INLINE CellId recall_site(Locator *locator, BlockOrigin origin, uint64_t key) {
    key += ((locator->epoch + *locator->code_generation) << 4 | origin.type) << 32;
    RecentSite *site = recent_site(locator, key);
    if (site->key == key && site->caller_level) {
        uintptr_t counter = vm_saved_counter(locator->calls.items[site->caller_level]);
        if (counter != site->caller_counter) {
            key = hash_word(key, counter);
            site = recent_site(locator, key);
        }
    }
    return UNLIKELY(site->key != key || site->cell == NO_ID)
               ? learn_site(locator, origin, key, site)
               : site->cell;
}

ALWAYS_INLINE void add_threads(const Locator *locator, Allocation *allocation) {
    const Chain *chain = &locator->threads.chain;
    allocation->chain = chain;
    allocation->thread = UNLIKELY(!chain->count) ? locator->recording->runtime->main
                                                 : chain->threads[chain->count - 1];
}

ALWAYS_INLINE BlockOrigin find_origin(Locator *locator, const Allocation *allocation) {
    if (UNLIKELY(locator->labels_stamp != locator->contexts->last_stamp))
        find_labels(locator);
    vm_expect_no_parts(&locator->expected);
    return vm_block_origin(allocation, &locator->hints, &locator->expected);
}

CellId locator_find_sampled(Locator *locator, Allocation *allocation) {
    find_threads(locator);
    add_threads(locator, allocation);
    return capture_site(locator, find_origin(locator, allocation));
}

CellId locator_find_exactly(Locator *locator, Allocation *allocation) {
    if (UNLIKELY(!vm_chain_still_runs(&locator->threads)))
        find_threads(locator);
    add_threads(locator, allocation);
    if (vm_take_expected_part(&locator->expected, allocation))
        return recall_site(locator, (BlockOrigin){BLOCK_TABLE_SLOTS, locator->latest_constructor},
                           locator->latest_key);
    BlockOrigin origin = find_origin(locator, allocation);
    if (UNLIKELY(locator->beyond_reach || (origin.type == BLOCK_STACK && allocation->block))) {
        vm_expect_no_parts(&locator->expected);
        return capture_site(locator, origin);
    }
    uint64_t digest = vm_stack_digest(&locator->threads.chain, locator->calls.count,
                                      stack_outer_reach(locator->recording->options.depth),
                                      origin.constructor < 0, locator->calls.items);
    locator->latest_constructor = origin.constructor;
    locator->latest_key =
        digest + (uint32_t)origin.constructor + locator->labels * 0xD6E8FEB86659FD93U;
    return recall_site(locator, origin, locator->latest_key);
}

void locator_free(Locator *locator) {
    map_free(&locator->threads.known);
    VEC_FREE(&locator->calls);
    VEC_FREE(&locator->stack.functions);
}
