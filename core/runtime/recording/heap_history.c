#include "core/runtime/recording/heap_history.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/vm/heap.h"

#include <errno.h>

/* Readings go by bytes, so that the clock is seldom read. They start close together, for the sake
 * of a short run. */
enum { FIRST_SPACING = 64, WIDEST_SPACING = 16 * 1024 };

/* Thinning keeps up to four sizes of each period, so it frees about half of the room. */
enum { MOST_ADDED = 2, MOST_SIZES = MOST_HEAP_SIZES - MOST_ADDED, PERIODS = MOST_HEAP_SIZES / 8 };

bool heap_history_init(HeapHistory *history, const lua_State *state) {
    history->state = state;
    if (!vec_reserve(&history->sizes.any, MOST_SIZES * sizeof(HeapSize)))
        return false;
    heap_history_restart(history);
    return true;
}

void heap_history_free(HeapHistory *history) {
    VEC_FREE(&history->sizes);
}

static HeapSize size_now(const HeapHistory *history, int64_t at, int64_t pending) {
    int64_t counted = (int64_t)vm_heap_bytes(history->state);
    /* Lua never counted a block that is larger than its count. */
    counted += counted + pending > 0 ? pending : 0;
    return (HeapSize){at, counted + history->buffers, history->live};
}

void heap_history_restart(HeapHistory *history) {
    *history = (HeapHistory){.state = history->state, .sizes = history->sizes};
    history->sizes.items[0] = size_now(history, clock_monotonic(), 0);
    history->sizes.count = 1;
}

/* Moves a period's lowest, highest, most live and last sizes to `kept`, and returns their end. */
static HeapSize *keep_extremes(const HeapSize *first, const HeapSize *end, HeapSize *kept) {
    const HeapSize *lowest = first;
    const HeapSize *highest = first;
    const HeapSize *most_live = first;
    for (const HeapSize *size = first; size < end; size++) {
        lowest = size->bytes < lowest->bytes ? size : lowest;
        highest = size->bytes > highest->bytes ? size : highest;
        most_live = size->live_bytes > most_live->live_bytes ? size : most_live;
    }
    for (const HeapSize *size = first; size < end; size++) {
        if (size == lowest || size == highest || size == most_live || size == end - 1)
            *kept++ = *size;
    }
    return kept;
}

static void thin(SizeSeries *sizes) {
    const HeapSize *end = sizes->items + sizes->count;
    int64_t start = sizes->items[0].at;
    int64_t period = (end[-1].at - start) / PERIODS + 1;
    HeapSize *kept = sizes->items + 1;
    for (const HeapSize *first = kept, *next = first; first < end; first = next) {
        int64_t limit = start + ((first->at - start) / period + 1) * period;
        while (next < end && next->at < limit)
            next++;
        kept = keep_extremes(first, next, kept);
    }
    sizes->count = (size_t)(kept - sizes->items);
}

/* A peak that has come and gone since the last reading was within `spacing` bytes of it, and gets
 * its time. `sizes` has room for MOST_ADDED more. */
static void add_size(const HeapHistory *history, HeapSize size, SizeSeries *sizes) {
    HeapSize last = sizes->items[sizes->count - 1];
    if (history->peak > history->peak_in_sizes && history->peak > size.live_bytes) {
        sizes->items[sizes->count] = (HeapSize){
            last.at, last.bytes + larger(history->peak - last.live_bytes, 0), history->peak};
        sizes->count++;
    }
    size.at = larger(size.at, last.at);
    sizes->items[sizes->count] = size;
    sizes->count++;
}

void heap_history_read(HeapHistory *history, int64_t pending) {
    if (history->sizes.count + MOST_ADDED > MOST_SIZES)
        thin(&history->sizes);
    add_size(history, size_now(history, clock_monotonic(), pending), &history->sizes);
    history->peak_in_sizes = history->peak;
    history->spacing = smaller(history->spacing + FIRST_SPACING, WIDEST_SPACING);
    history->until_reading = history->spacing;
}

void heap_history_settle(const HeapHistory *history, CallTree *tree) {
    for (size_t i = 0; i < tree->cells.count; i++)
        heap_history_save_cell(history, &tree->cells.items[i]);
}

void heap_history_copy(const HeapHistory *history, const lua_State *running, int64_t started,
                       Profile *profile) {
    SizeSeries *sizes = &profile->heap_sizes;
    if (!vec_reserve(&sizes->any, (history->sizes.count + MOST_ADDED) * sizeof(HeapSize))) {
        profile_fail(profile, ENOMEM);
        return;
    }
    /* A forked child may find the sizes half thinned, and so out of order. */
    int64_t at = 0;
    for (; sizes->count < history->sizes.count; sizes->count++) {
        HeapSize size = history->sizes.items[sizes->count];
        at = smaller(larger(at, size.at - started), profile->facts.duration);
        sizes->items[sizes->count] = (HeapSize){at, size.bytes, size.live_bytes};
    }
    int64_t end = profile->facts.duration;
    int64_t last_bytes = sizes->items[sizes->count - 1].bytes;
    add_size(history,
             running ? size_now(history, end, 0) : (HeapSize){end, last_bytes, history->live},
             sizes);
}
