#include "lalloc/locator.h"

#include "core/os/machine.h"
#include "core/vm/deep_stack.h"

#include <errno.h>

/* Our own frames are not counted in a recording's depth. */
enum { MOST_HIDDEN_FRAMES = 16 };

bool locator_init(Locator *locator, Recording *recording, const Runtime *runtime) {
    locator->recording = recording;
    locator->code_generation = &runtime->code.generation;
    locator->contexts = &runtime->contexts;
    locator->sees_every_request = !recording->facts.interval;
    return !locator->sees_every_request ||
           VEC_EXTEND(&locator->counters, recording->options.depth + MOST_HIDDEN_FRAMES);
}

static void find_threads(Locator *locator) {
    int saved_errno = errno;
    Interrupt here = machine_interrupt(NULL, machine_stack());
    vm_refind_chain(locator->recording->runtime->main, &here, locator->sees_every_request,
                    &locator->threads);
    locator->labels_stamp = 0;
    locator->beyond_reach = !locator->threads.chain.count && here.extent == EXTENT_TOO_SHORT;
    errno = saved_errno;
}

__attribute__((noinline)) static void find_labels(Locator *locator) {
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

__attribute__((noinline)) static CellId learn_site(Locator *locator, BlockOrigin origin,
                                                   uint64_t key, RecentSite *site) {
    CellId cell = capture_site(locator, origin);
    const void *caller = locator->stack.caller;
    size_t reach = locator->counters.count;
    size_t level = caller ? vm_frames_inside(&locator->threads.chain, caller, reach) : 0;
    if (level < reach)
        *site = (RecentSite){key, locator->counters.items[level], (uint32_t)level, cell};
    return cell;
}

static RecentSite *recent_site(Locator *locator, uint64_t key) {
    return &locator->recent[key * 0x9E3779B97F4A7C15U >> (64 - RECENT_SITE_BITS)];
}

/* A stack's first calling line is kept under its digest, and any other under a key of its own. */
static CellId recall_site(Locator *locator, BlockOrigin origin) {
    uint64_t key = ((locator->epoch + *locator->code_generation) << 36 ^
                    (uint64_t)origin.type << 32 ^ (uint32_t)origin.constructor) +
                   locator->digest + locator->labels * 0xD6E8FEB86659FD93U;
    RecentSite *site = recent_site(locator, key);
    if (site->key == key && site->caller_level) {
        uintptr_t counter = locator->counters.items[site->caller_level];
        if (counter != site->caller_counter) {
            key = hash_word(key, counter);
            site = recent_site(locator, key);
        }
    }
    return site->key == key && site->cell != NO_ID ? site->cell
                                                   : learn_site(locator, origin, key, site);
}

CellId locator_find(Locator *locator, Allocation *allocation) {
    const Chain *chain = &locator->threads.chain;
    if (!locator->sees_every_request || !vm_chain_still_runs(&locator->threads))
        find_threads(locator);
    if (locator->labels_stamp != locator->contexts->last_stamp)
        find_labels(locator);
    allocation->chain = chain;
    allocation->thread =
        chain->count ? chain->threads[chain->count - 1] : locator->recording->runtime->main;
    BlockOrigin origin = vm_block_origin(allocation, &locator->hints);
    /* A constructor asks for its table's slots straight after the table, from the same stack. */
    bool same_stack = origin.type == BLOCK_TABLE_SLOTS &&
                      origin.constructor + 1 == locator->constructor_plus_one &&
                      origin.constructor >= 0;
    locator->constructor_plus_one = origin.constructor + 1;
    if (!locator->sees_every_request || locator->beyond_reach ||
        (origin.type == BLOCK_STACK && allocation->block))
        return capture_site(locator, origin);
    size_t depth = locator->recording->options.depth;
    if (!same_stack)
        locator->digest = vm_stack_digest(chain, locator->counters.count, stack_outer_reach(depth),
                                          origin.constructor < 0, locator->counters.items);
    return recall_site(locator, origin);
}

void locator_free(Locator *locator) {
    map_free(&locator->threads.known);
    VEC_FREE(&locator->counters);
    VEC_FREE(&locator->stack.functions);
}
