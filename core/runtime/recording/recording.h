/* A recording: the call tree that a module fills, and all that a profile is built from. */
#pragma once

#include "core/base/units.h"
#include "core/os/process.h"
#include "core/profile/doubts.h"
#include "core/runtime/recording/heap_history.h"
#include "core/runtime/recording/host_frames.h"
#include "core/runtime/recording/label_book.h"
#include "core/runtime/recording/outputs.h"
#include "core/runtime/recording/zone_book.h"
#include "core/runtime/state/runtime.h"

enum { TIMELINE_CAPACITY = 1 << 18 };

typedef struct {
    int64_t time; /* monotonic */
    size_t moment;
    bool counted;
    int64_t gauge; /* allocation_gauge at the start */
} HostFrameStart;

typedef struct {
    CellId cell;
    int64_t time;
} TailPart;

/* Time since the last sample. A profile counts it, but as no sample of its own. */
typedef struct {
    TailPart placed; /* charged to the last sample's cell */
    TailPart unknown;
} Tail;

typedef struct {
    size_t depth;
    bool keeps_timeline;
    bool native;
    bool monotonic;
    bool suspended;
    /* It is one of those that share out all of a run's time. So it gets none of the time of a state
     * that it calls, and takes whole ticks, even those that began before it did. */
    bool pooled;
} RecordingOptions;

typedef struct Recording Recording;
struct Recording {
    Activity activity;
    Runtime *runtime; /* NULL unless running */
    Recording *next;
    bool has_handle;
    ProcessId process;
    VEC(char) title;
    Outputs outputs;
    RecordingOptions options;

    /* Whoever fills these holds the runtime's guard. */
    ProfileFacts facts;
    int64_t started; /* monotonic, like the next */
    int64_t ended;   /* when the latest profile was asked for; taking it is not recorded */
    CallTree tree;
    LabelBook labels;
    ZoneBook zones;
    Ring timeline; /* of Moments */
    HostFrames host_frames;
    HostFrameStart host_frame_start;
    HeapHistory history; /* if `facts` has a peak */

    /* Set by the module that fills the recording, which must not touch it after `detach`. */
    void (*detach)(Recording *recording);
    /* Sets `tail` and `doubts` for a profile, without the guard. With `claim`, the tail's time is
     * used up, so that no later profile counts it again. May be NULL. */
    void (*settle)(Recording *recording, bool claim);
    /* Set by a `settle` that claims nothing. A tick may then take the tail's time before the
     * profile is built, so this finds the tail again, with the guard. */
    void (*renew_tail)(Recording *recording);
    void (*on_restart)(Recording *recording); /* the old cells are gone; may be NULL */
    CellId (*find_block)(const Recording *recording, const void *block); /* may be NULL */
    void *source;
    Tail tail;
    Doubts doubts;

    /* Called once the outputs are written, if set. */
    void (*on_stop)(const Recording *recording);

    Profile *result;           /* once stopped */
    const char *failed_output; /* the first that could not be written */
};

static inline bool recording_keeps_host_frame(const Recording *recording, int64_t now) {
    return !recording->facts.slow_frames ||
           now - recording->host_frame_start.time > recording->facts.slow_frames;
}

/* The cell of (unknown), or NO_ID. Safe in a signal handler. */
static inline CellId recording_unknown_cell(Recording *recording, uint8_t type) {
    return tree_cell(&recording->tree, tree_child(&recording->tree, ROOT, CODE_UNKNOWN), 0, type);
}
