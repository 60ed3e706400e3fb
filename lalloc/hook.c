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

/* The benchmarks build a copy without it, to measure what it costs. */
#ifndef LPROF_TRACKS_PEAK
#define LPROF_TRACKS_PEAK true
#endif

typedef struct {
    double mean;
    uint64_t random;
    Recording *recording;
    AllocatorLink *link;
    LiveBlocks live;
    uint8_t filter[LINK_FILTER_SIZE]; /* sampled blocks by address; saturates at 255 */
    Locator locator;
} Hook;

typedef struct {
    int64_t bytes;
    int64_t count;
} Weight;

/* The functions that take a mode are compiled once for each. */
typedef enum { EXACT, SAMPLED } Mode;

static uint8_t *filter_count(Hook *hook, const void *block) {
    return &hook->filter[link_filter_slot(block)];
}

static double fraction(uint64_t bits) {
    return (double)(bits >> 11) * 0x1p-53;
}

static double draw(Hook *hook) {
    return fraction(hash_word(0, hook->random++));
}

/* Draws the bytes until the next sample. */
static void wind_up(Hook *hook) {
    hook->link->countdown = (size_t)(-log1p(-draw(hook)) * hook->mean);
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
ALWAYS_INLINE Weight live_weight(const Hook *hook, Mode mode, const void *block, size_t size) {
    return mode == SAMPLED ? sampled_weight(hook, size, fraction(hash_word(0, (uintptr_t)block)))
                           : (Weight){(int64_t)size, 1};
}

ALWAYS_INLINE void add_live_bytes(Recording *recording, Cell *cell, int64_t bytes) {
    if (LPROF_TRACKS_PEAK)
        heap_history_change(&recording->history, cell, bytes);
    cell->values[METRIC_LIVE_BYTES] += bytes;
}

ALWAYS_INLINE bool remember(Hook *hook, Mode mode, const void *block, size_t size, CellId cell) {
    if (!live_add(&hook->live, block, cell))
        return false;
    Recording *recording = hook->recording;
    Cell *place = &recording->tree.cells.items[cell];
    Weight weight = live_weight(hook, mode, block, size);
    add_live_bytes(recording, place, weight.bytes);
    place->values[METRIC_LIVE_COUNT] += weight.count;
    if (LPROF_TRACKS_PEAK)
        heap_history_rise(&recording->history);
    if (mode == SAMPLED && *filter_count(hook, block) < UINT8_MAX)
        ++*filter_count(hook, block);
    return true;
}

ALWAYS_INLINE CellId forget(Hook *hook, Mode mode, const void *block, size_t size) {
    CellId cell = live_remove(&hook->live, block);
    if (cell == NO_ID)
        return NO_ID;
    Cell *place = &hook->recording->tree.cells.items[cell];
    Weight weight = live_weight(hook, mode, block, size);
    /* A C library that calls the allocator itself may be wrong about the old size. */
    add_live_bytes(hook->recording, place,
                   -smaller(weight.bytes, place->values[METRIC_LIVE_BYTES]));
    place->values[METRIC_LIVE_COUNT] -= smaller(weight.count, place->values[METRIC_LIVE_COUNT]);
    if (mode == SAMPLED && *filter_count(hook, block) < UINT8_MAX)
        --*filter_count(hook, block);
    return cell;
}

ALWAYS_INLINE void charge(Hook *hook, Mode mode, CellId cell, const void *block, size_t size) {
    Recording *recording = hook->recording;
    Weight weight =
        mode == SAMPLED ? sampled_weight(hook, size, draw(hook)) : (Weight){(int64_t)size, 1};
    bool whole = cell != NO_ID &&
                 host_frames_charge(&recording->host_frames, &recording->tree, cell, weight.bytes,
                                    weight.count) &&
                 remember(hook, mode, block, size, cell);
    if (UNLIKELY(!whole))
        recording->facts.dropped++;
    else
        recording->facts.blocks_seen++;
}

/* Lua counts a request once it has returned, unless it is a buffer's. */
NEVER_INLINE static void read_heap(Hook *hook, CellId cell, size_t from, size_t to) {
    Recording *recording = hook->recording;
    bool is_buffer = cell < recording->tree.cells.count &&
                     recording->tree.cells.items[cell].type == BLOCK_BUFFER;
    heap_history_read(&recording->history,
                      is_buffer ? 0 : (int64_t)(to & FACT_LIMIT) - (int64_t)(from & FACT_LIMIT));
}

/* Follows a block's change of size. A sampled one stands for a whole interval of other bytes. */
ALWAYS_INLINE void note_change(Hook *hook, Mode mode, CellId cell, size_t from, size_t to) {
    Recording *recording = hook->recording;
    size_t unseen = mode == EXACT || cell == NO_ID ? 0 : (size_t)recording->facts.interval;
    if (LPROF_TRACKS_PEAK && UNLIKELY(heap_history_is_due(&recording->history, from + to + unseen)))
        read_heap(hook, cell, from, to);
}

/* The stack is read first, since the block may be the stack itself. */
ALWAYS_INLINE void *record(Mode mode, void *ud, Allocation *allocation, AllocatorLink *link) {
    Hook *hook = link->context;
    CellId cell =
        (mode == EXACT ? locator_find_exactly : locator_find_sampled)(&hook->locator, allocation);
    void *block = allocation->block;
    void *result = link->below(ud, block, allocation->old_size, allocation->size);
    if (mode == SAMPLED)
        wind_up(hook);
    if (UNLIKELY(!result))
        return NULL;
    size_t old_size = allocation->old_size;
    size_t size = allocation->size;
    if (block)
        forget(hook, mode, block, old_size);
    else if (UNLIKELY(old_size == LUA_TTHREAD))
        vm_chain_note_thread(&hook->locator.threads, vm_thread_in_block(result, size), true);
    if (cell != OWN_ALLOCATION)
        charge(hook, mode, cell, result, size);
    note_change(hook, mode, cell, block ? old_size : 0, size);
    return result;
}

/* These two push the interpreter's registers, one of which may hold its program counter. */
NEVER_INLINE static void *record_exactly(void *ud, void *block, size_t old_size, size_t size,
                                         AllocatorLink *link) {
    __builtin_unwind_init();
    Allocation allocation = {
        .block = block, .old_size = old_size, .size = size, .c_stack = SAVED_REGISTERS()};
    return record(EXACT, ud, &allocation, link);
}

NEVER_INLINE static void *record_sample(void *ud, void *block, size_t old_size, size_t size,
                                        AllocatorLink *link) {
    __builtin_unwind_init();
    Allocation allocation = {
        .block = block, .old_size = old_size, .size = size, .c_stack = SAVED_REGISTERS()};
    return record(SAMPLED, ud, &allocation, link);
}

NEVER_INLINE static void *release_exactly(void *ud, void *block, size_t size, AllocatorLink *link) {
    Hook *hook = link->context;
    locator_note_free(&hook->locator, block, size);
    note_change(hook, EXACT, forget(hook, EXACT, block, size), size, 0);
    return link->below(ud, block, size, 0);
}

NEVER_INLINE static void *release_sample(void *ud, void *block, size_t size, AllocatorLink *link) {
    Hook *hook = link->context;
    note_change(hook, SAMPLED, forget(hook, SAMPLED, block, size), size, 0);
    return link->below(ud, block, size, 0);
}

/* For a new size that is not recorded, of a block that may be tracked. One that shrinks stays in
 * the sample only as often as a block of its new size would be there. */
NEVER_INLINE static void *resize(void *ud, void *block, size_t old_size, size_t size,
                                 AllocatorLink *link) {
    Hook *hook = link->context;
    Mode mode = hook->mean > 0 ? SAMPLED : EXACT;
    void *result = link->below(ud, block, old_size, size);
    CellId cell = result ? forget(hook, mode, block, old_size) : NO_ID;
    if (cell != NO_ID && size <= old_size &&
        (mode == EXACT || draw(hook) * chance(hook, old_size) < chance(hook, size)))
        hook->recording->facts.dropped += !remember(hook, mode, result, size, cell);
    if (result)
        note_change(hook, mode, cell, old_size, size);
    return result;
}

/* Only picks a function to tail-call, and so saves no registers. */
static void *see_every_block(void *ud, void *block, size_t old_size, size_t size,
                             AllocatorLink *link) {
    if (size > (block ? old_size : 0))
        return record_exactly(ud, block, old_size, size, link);
    if (!block)
        return link->below(ud, block, old_size, size);
    return size ? resize(ud, block, old_size, size, link)
                : release_exactly(ud, block, old_size, link);
}

NEVER_INLINE static void *redraw(void *ud, void *block, size_t old_size, size_t size,
                                 AllocatorLink *link) {
    wind_up(link->context);
    return resize(ud, block, old_size, size, link);
}

/* Every request counts down, but only one that grows is sampled. If another ends the countdown, a
 * new one is drawn. That adds no bias, since the distance to the next sample is exponential. */
static void *sample_blocks(void *ud, void *block, size_t old_size, size_t size,
                           AllocatorLink *link) {
    Hook *hook = link->context;
    if (size <= link->countdown)
        link->countdown -= size;
    else if (size > (block ? old_size : 0))
        return record_sample(ud, block, old_size, size, link);
    else
        return redraw(ud, block, old_size, size, link);
    if (block && *filter_count(hook, block))
        return size ? resize(ud, block, old_size, size, link)
                    : release_sample(ud, block, old_size, link);
    return link->below(ud, block, old_size, size);
}

static CellId find_block(const Recording *recording, const void *block) {
    return live_find(&((Hook *)recording->source)->live, block);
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
    bool ready = locator_init(&hook->locator, recording, runtime) &&
                 heap_history_init(&recording->history, runtime->main);
    Status status = ready ? STATUS_OK : ENOMEM;
    if (!status)
        status = allocator_chain_add(
            runtime->main, hook->mean > 0 ? sample_blocks : see_every_block, hook, &hook->link);
    if (status) {
        locator_free(&hook->locator);
        free(hook);
        return status;
    }
    hook->link->filter = hook->filter;
    wind_up(hook);
    recording->facts.peak = LPROF_TRACKS_PEAK ? PEAK_OF_ONE_STATE : PEAK_UNKNOWN;
    recording->source = hook;
    recording->detach = detach;
    recording->on_restart = restart;
    recording->find_block = find_block;
    recording_begin(recording, runtime);
    return STATUS_OK;
}
