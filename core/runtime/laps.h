/* A recording's laps, which users call frames: the stretches between calls of lprof.frame. The
 * caller holds the runtime's guard, or is the only one to fill the tree. */
#pragma once

#include "core/base/ring.h"
#include "core/profile/profile.h"

enum { RECENT_LAPS = 1 << 17, SLOWEST_LAPS = 500 };

typedef VEC(Share) Shares;

typedef struct {
    Lap lap;
    Shares shares;
} KeptLap;

/* A zeroed one is ready. */
typedef struct {
    Lap open;       /* `index` is how many have ended */
    Shares touched; /* the cells that the open lap has added to, with their values before */
    Ring recent;
    VEC(KeptLap) slowest;
    size_t fastest_kept;
    Share first_touched[8]; /* spares a small recording a page */
} Laps;

/* Adds to a cell's first two metrics. Safe in a signal handler. Fails for lack of memory. */
static inline bool laps_charge(Laps *laps, CallTree *tree, CellId id, int64_t first,
                               int64_t second) {
    Cell *cell = &tree->cells.items[id];
    if (!cell->touched) {
        if (!laps->touched.items)
            laps->touched.any =
                (Vec){laps->first_touched, 0, sizeof laps->first_touched, MEMORY_PAGES, true};
        if (!VEC_PUSH(&laps->touched, ((Share){id, {cell->values[0], cell->values[1]}})))
            return false;
        cell->touched = true;
    }
    cell->values[0] += first;
    cell->values[1] += second;
    return true;
}

/* Takes the open lap's amounts out of the tree, or puts them back. */
void laps_toggle_open(Laps *laps, CallTree *tree);

/* Ends the open lap, whose duration the caller has set. Unless `keep`, its amounts leave the tree.
 */
void laps_end(Laps *laps, CallTree *tree, bool keep);

/* `cells` translates the tree's ids. */
void laps_copy(const Laps *laps, const CellId *cells, Profile *profile);

void laps_free(Laps *laps);
