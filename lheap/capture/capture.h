/* Takes a snapshot of a state. */
#pragma once

#include "core/binding/settings.h"
#include "lheap/analysis/snapshot.h"

typedef struct {
    Span title;
    bool collect;
    size_t kept_text;

    /* May run Lua code but not raise. Returns false to cancel. */
    bool (*progress)(void *context, size_t done, size_t total);
    void *progress_context;

    /* For lheap.why: an object whose index is wanted, and which the running function does not
     * count as holding. Such a snapshot takes no serial numbers. */
    const void *asked_about;
    ObjectIndex *asked_index;

    /* For a child that was forked inside the allocator, where lua_lock may be held. No Lua API is
     * called, given runtime_assume, and neither `collect` nor `progress`. */
    bool in_allocator;

    bool at_exit; /* is only noted in the graph */
} CaptureOptions;

static inline CaptureOptions capture_options(Settings settings) {
    return (CaptureOptions){settings.title, settings.values[SETTING_COLLECT],
                            (size_t)settings.values[SETTING_STRINGS]};
}

/* `L` is the running thread. Raises no error. */
Status capture(lua_State *L, const CaptureOptions *options, Snapshot **snapshot);
