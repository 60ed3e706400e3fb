/* What an allocation recording knows of its past: what was live at the peak, and the heap's size
 * over time. Runs inside the allocator: no Lua API and no malloc, once it has been made ready.
 *
 * Nothing is copied at a new peak. A cell saves its live bytes when it first changes after one, so
 * a cell that has not changed since still has what it had then. */
#pragma once

#include "core/profile/profile.h"
#include "core/vm/objects.h"

typedef struct {
    int64_t live; /* the sum of all cells' live bytes */
    int64_t peak;
    int64_t until_reading; /* bytes still to be allocated or freed */
    int64_t buffers;       /* the part of `live` that Lua's count leaves out */
    uint32_t epoch;        /* counts the new peaks */
    int64_t spacing;       /* bytes between readings */
    int64_t peak_in_sizes;
    const lua_State *state;
    SizeSeries sizes; /* by the monotonic clock */
} HeapHistory;

/* For a zeroed one. Fails for lack of memory. */
bool heap_history_init(HeapHistory *history, const lua_State *state);
void heap_history_free(HeapHistory *history);

/* Begins again, for a tree without cells. */
void heap_history_restart(HeapHistory *history);

static inline void heap_history_save_cell(const HeapHistory *history, Cell *cell) {
    if (cell->peak_epoch != history->epoch) {
        cell->peak_epoch = history->epoch;
        cell->values[METRIC_PEAK_BYTES] = cell->values[METRIC_LIVE_BYTES];
    }
}

/* Comes before every change of a cell's live bytes. */
static inline void heap_history_change(HeapHistory *history, Cell *cell, int64_t bytes) {
    heap_history_save_cell(history, cell);
    history->live += bytes;
    if (cell->type == BLOCK_BUFFER)
        history->buffers += bytes;
}

/* Comes after the live bytes have grown. */
static inline void heap_history_rise(HeapHistory *history) {
    if (history->live > history->peak) {
        history->peak = history->live;
        history->epoch++;
    }
}

/* Counts bytes that were allocated or freed, and says whether it is time for a reading. */
static inline bool heap_history_is_due(HeapHistory *history, uint64_t bytes) {
    return (history->until_reading -= (int64_t)(bytes & FACT_LIMIT)) < 0;
}

/* Notes the heap's size. `pending` is the change that Lua has yet to add to its count. */
void heap_history_read(HeapHistory *history, int64_t pending);

/* Gives every cell its peak bytes. */
void heap_history_settle(const HeapHistory *history, CallTree *tree);

/* Gives a profile its sizes, up to its end. `running` is NULL if the state cannot be read. */
void heap_history_copy(const HeapHistory *history, const lua_State *running, int64_t started,
                       Profile *profile);
