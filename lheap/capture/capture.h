/* Takes a snapshot of a state. */
#pragma once

#include "core/runtime/state/runtime.h"
#include "lheap/analysis/snapshot.h"

enum { DEFAULT_KEPT_TEXT = 64 };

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
} CaptureOptions;

/* `L` is the running thread. Raises no error. */
Status capture(lua_State *L, const CaptureOptions *options, Snapshot **snapshot);

/* For a forked child: keeps its collections from running finalizers or the host's allocator, whose
 * lock another thread may have held. */
void capture_isolate(lua_State *L);
