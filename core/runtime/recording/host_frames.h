/* A recording's host frames, which users call frames: the stretches between calls of lprof.frame.
 * The caller holds the runtime's guard, or is the only one to fill the tree. */
#pragma once

#include "core/base/ring.h"
#include "core/profile/profile.h"
#include "core/runtime/recording/zone_book.h"

enum { RECENT_HOST_FRAMES = 1 << 17, SLOWEST_HOST_FRAMES = 500 };

typedef VEC(Share) Shares;

typedef struct {
    HostFrame frame;
    Shares shares;
    FrameZones zones;
} KeptHostFrame;

/* Whom to tell of a slow host frame. */
typedef struct {
    void (*notify)(void *context); /* NULL if nobody */
    void *context;
    int64_t threshold;   /* 0 for every host frame */
    int64_t counts_from; /* monotonic; when the state's latest notice was done */
    bool due;
    bool notifying;
} FrameWatch;

/* A zeroed one is ready. */
typedef struct {
    HostFrame open; /* `index` is how many have ended */
    Shares touched; /* the cells that the open host frame has added to, with their values before */
    Ring recent;
    VEC(KeptHostFrame) slowest;
    size_t fastest_kept;
    KeptHostFrame last;     /* the latest to end, whether or not its amounts stayed in the tree */
    const Pool *zone_names; /* the state's */
    FrameWatch watch;
    Share first_touched[8]; /* the first storage of `touched`, to save mapping a page */
} HostFrames;

/* Adds to a cell's first two metrics. Safe in a signal handler. Fails for lack of memory. */
static inline bool host_frames_charge(HostFrames *host_frames, CallTree *tree, CellId id,
                                      int64_t first, int64_t second) {
    Cell *cell = &tree->cells.items[id];
    if (!cell->touched) {
        if (!host_frames->touched.items)
            host_frames->touched.any = (Vec){host_frames->first_touched, 0,
                                             sizeof host_frames->first_touched, MEMORY_PAGES, true};
        if (!VEC_PUSH(&host_frames->touched, ((Share){id, {cell->values[0], cell->values[1]}})))
            return false;
        cell->touched = true;
    }
    cell->values[0] += first;
    cell->values[1] += second;
    return true;
}

/* Takes the open host frame's amounts out of the tree, or puts them back. */
void host_frames_toggle_open(HostFrames *host_frames, CallTree *tree);

/* Ends the open host frame, whose duration the caller has set. Unless `keep`, its amounts leave the
 * tree.
 */
void host_frames_end(HostFrames *host_frames, CallTree *tree, const FrameZones *zones, bool keep);

/* `cells` translates the tree's ids. The profile has the zones of the whole already. */
void host_frames_copy(const HostFrames *host_frames, const CellId *cells, Profile *profile);

/* Keeps `watch`, which outlasts a rotate. */
void host_frames_free(HostFrames *host_frames);
