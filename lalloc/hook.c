/* Runs inside the allocator: no Lua API, and each request must be passed on and its result returned
 * unchanged.
 *
 * Sampling draws bytes as a Poisson process, so a block of size s is drawn with probability 1 -
 * e^(-s/mean), and stands for the inverse of that. */
#include "lalloc/hook.h"

#include "core/os/clock.h"
#include "core/vm/heap.h"
#include "lalloc/live.h"
#include "lalloc/locator.h"

#include <errno.h>
#include <math.h>

enum { FILTER_SIZE = 1 << 14 };

/* The benchmarks build a copy without it, to measure what it costs. */
#ifndef LPROF_TRACKS_PEAK
#define LPROF_TRACKS_PEAK true
#endif

typedef struct {
    int64_t countdown; /* bytes until the next sample */
    double mean;
    uint64_t random;
    Recording *recording;
    AllocatorLink *link;
    LiveBlocks live;
    uint8_t filter[FILTER_SIZE]; /* sampled blocks by address hash; saturates at 255 */
    Locator locator;
} Hook;

typedef struct {
    int64_t bytes;
    int64_t count;
} Weight;

static bool is_sampling(const Hook *hook) {
    return hook->mean > 0;
}

static uint8_t *filter_count(Hook *hook, const void *block) {
    return &hook->filter[((uintptr_t)block >> 4 ^ (uintptr_t)block >> 18) % FILTER_SIZE];
}

static double fraction(uint64_t bits) {
    return (double)(bits >> 11) * 0x1p-53;
}

static double draw(Hook *hook) {
    return fraction(hash_word(0, hook->random++));
}

static void wind_up(Hook *hook) {
    hook->countdown = (int64_t)(-log1p(-draw(hook)) * hook->mean);
}

static double chance(const Hook *hook, size_t size) {
    return -expm1(-(double)size / hook->mean);
}

/* `rounding` is uniform from 0 to 1, which keeps a whole count unbiased. */
static Weight sampled_weight(const Hook *hook, size_t size, double rounding) {
    double blocks = 1 / chance(hook, size);
    return (Weight){(int64_t)((double)size * blocks + 0.5), (int64_t)(blocks + rounding)};
}

/* Rounds by address, so that a block weighs the same when it is allocated and when it is freed. */
static inline Weight live_weight(const Hook *hook, const void *block, size_t size) {
    return is_sampling(hook) ? sampled_weight(hook, size, fraction(hash_word(0, (uintptr_t)block)))
                             : (Weight){(int64_t)size, 1};
}

static inline void add_live_bytes(Hook *hook, Cell *cell, int64_t bytes) {
    if (LPROF_TRACKS_PEAK)
        heap_history_change(&hook->recording->history, cell, bytes);
    cell->values[METRIC_LIVE_BYTES] += bytes;
}

static inline bool remember(Hook *hook, const void *block, size_t size, CellId cell) {
    if (!live_add(&hook->live, block, cell))
        return false;
    Cell *place = &hook->recording->tree.cells.items[cell];
    Weight weight = live_weight(hook, block, size);
    add_live_bytes(hook, place, weight.bytes);
    place->values[METRIC_LIVE_COUNT] += weight.count;
    if (LPROF_TRACKS_PEAK)
        heap_history_rise(&hook->recording->history);
    if (is_sampling(hook) && *filter_count(hook, block) < UINT8_MAX)
        ++*filter_count(hook, block);
    return true;
}

static inline CellId forget(Hook *hook, const void *block, size_t size) {
    CellId cell = live_remove(&hook->live, block);
    if (cell == NO_ID)
        return NO_ID;
    Cell *place = &hook->recording->tree.cells.items[cell];
    Weight weight = live_weight(hook, block, size);
    /* A C library that calls the allocator itself may be wrong about the old size. */
    add_live_bytes(hook, place, -smaller(weight.bytes, place->values[METRIC_LIVE_BYTES]));
    place->values[METRIC_LIVE_COUNT] -= smaller(weight.count, place->values[METRIC_LIVE_COUNT]);
    if (is_sampling(hook) && *filter_count(hook, block) < UINT8_MAX)
        --*filter_count(hook, block);
    return cell;
}

static void charge(Hook *hook, CellId cell, const void *block, size_t size) {
    Recording *recording = hook->recording;
    Weight weight =
        is_sampling(hook) ? sampled_weight(hook, size, draw(hook)) : (Weight){(int64_t)size, 1};
    bool whole = cell != NO_ID &&
                 host_frames_charge(&recording->host_frames, &recording->tree, cell, weight.bytes,
                                    weight.count) &&
                 remember(hook, block, size, cell);
    recording->facts.blocks_seen += whole;
    recording->facts.dropped += !whole;
}

/* Lua counts a request once it has returned, unless it is a buffer's. */
__attribute__((noinline)) static void read_heap(Hook *hook, CellId cell, size_t from, size_t to) {
    Recording *recording = hook->recording;
    bool is_buffer = cell < recording->tree.cells.count &&
                     recording->tree.cells.items[cell].type == BLOCK_BUFFER;
    heap_history_read(&recording->history,
                      is_buffer ? 0 : (int64_t)(to & FACT_LIMIT) - (int64_t)(from & FACT_LIMIT));
}

/* Follows a block's change of size. A sampled one stands for a whole interval of other bytes. */
static inline void note_change(Hook *hook, CellId cell, size_t from, size_t to) {
    Recording *recording = hook->recording;
    size_t unseen = cell == NO_ID ? 0 : (size_t)recording->facts.interval;
    if (LPROF_TRACKS_PEAK && heap_history_is_due(&recording->history, from + to + unseen))
        read_heap(hook, cell, from, to);
}

/* The stack is read first, since the block may be the stack itself. */
__attribute__((noinline)) static void *record(void *ud, void *block, size_t old_size, size_t size,
                                              AllocatorLink *link) {
    Hook *hook = link->context;
    __builtin_unwind_init();
    Allocation allocation = {NULL, NULL, block, old_size, size, SAVED_REGISTERS()};
    CellId cell = locator_find(&hook->locator, &allocation);
    void *result = link->below(ud, block, old_size, size);
    if (is_sampling(hook))
        wind_up(hook);
    if (!result)
        return NULL;
    if (block)
        forget(hook, block, old_size);
    else if (old_size == LUA_TTHREAD)
        vm_chain_note_thread(&hook->locator.threads, vm_thread_in_block(result, size), true);
    if (cell != OWN_ALLOCATION)
        charge(hook, cell, result, size);
    note_change(hook, cell, block ? old_size : 0, size);
    return result;
}

__attribute__((noinline)) static void *release(void *ud, void *block, size_t size,
                                               AllocatorLink *link) {
    Hook *hook = link->context;
    if (hook->locator.sees_every_request) {
        if (vm_may_be_known_code(block, size))
            locator_forget_sites(&hook->locator);
        if (vm_thread_in_block(block, size))
            vm_chain_note_thread(&hook->locator.threads, vm_thread_in_block(block, size), false);
    }
    note_change(hook, forget(hook, block, size), size, 0);
    return link->below(ud, block, size, 0);
}

/* For a new size that is not recorded, of a block that may be tracked. One that shrinks stays in
 * the sample only as often as a block of its new size would be there. */
__attribute__((noinline)) static void *resize(void *ud, void *block, size_t old_size, size_t size,
                                              AllocatorLink *link) {
    Hook *hook = link->context;
    void *result = link->below(ud, block, old_size, size);
    CellId cell = result ? forget(hook, block, old_size) : NO_ID;
    if (cell != NO_ID && size <= old_size &&
        (!is_sampling(hook) || draw(hook) * chance(hook, old_size) < chance(hook, size)))
        hook->recording->facts.dropped += !remember(hook, result, size, cell);
    if (result)
        note_change(hook, cell, old_size, size);
    return result;
}

/* These two only pick a function to tail-call, so the fast path saves no registers. */
static void *see_every_block(void *ud, void *block, size_t old_size, size_t size,
                             AllocatorLink *link) {
    if (size > (block ? old_size : 0))
        return record(ud, block, old_size, size, link);
    if (!block)
        return link->below(ud, block, old_size, size);
    return size ? resize(ud, block, old_size, size, link) : release(ud, block, old_size, link);
}

static void *sample_blocks(void *ud, void *block, size_t old_size, size_t size,
                           AllocatorLink *link) {
    Hook *hook = link->context;
    if (size > (block ? old_size : 0) && (hook->countdown -= (int64_t)(size & INT64_MAX)) < 0)
        return record(ud, block, old_size, size, link);
    if (block && *filter_count(hook, block))
        return size ? resize(ud, block, old_size, size, link) : release(ud, block, old_size, link);
    return link->below(ud, block, old_size, size);
}

static CellId find_block(const Recording *recording, const void *block) {
    return live_find(&((const Hook *)recording->source)->live, block);
}

static void restart(Recording *recording) {
    Hook *hook = recording->source;
    live_free(&hook->live);
    memset(hook->filter, 0, sizeof hook->filter);
    locator_restart(&hook->locator);
    heap_history_restart(&recording->history);
}

static void detach(Recording *recording) {
    Hook *hook = recording->source;
    allocator_chain_remove(recording->runtime->main, hook->link);
    live_free(&hook->live);
    locator_free(&hook->locator);
    free(hook);
}

Status hook_start(Runtime *runtime, Recording *recording) {
    if (runtime->closed)
        return STATUS_STATE_CLOSING;
    Hook *hook = calloc(1, sizeof *hook);
    if (!hook)
        return ENOMEM;
    hook->mean = (double)recording->facts.interval;
    hook->random = hash_word((uint64_t)clock_monotonic(), (uintptr_t)hook);
    hook->recording = recording;
    wind_up(hook);
    bool ready = locator_init(&hook->locator, recording, runtime) &&
                 heap_history_init(&recording->history, runtime->main);
    Status status = ready ? STATUS_OK : ENOMEM;
    if (!status)
        status = allocator_chain_add(
            runtime->main, is_sampling(hook) ? sample_blocks : see_every_block, hook, &hook->link);
    if (status) {
        locator_free(&hook->locator);
        free(hook);
        return status;
    }
    recording->facts.peak = LPROF_TRACKS_PEAK ? PEAK_OF_ONE_STATE : PEAK_UNKNOWN;
    recording->source = hook;
    recording->detach = detach;
    recording->on_restart = restart;
    recording->find_block = find_block;
    recording_begin(recording, runtime);
    return STATUS_OK;
}
