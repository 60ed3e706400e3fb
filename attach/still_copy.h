/* Captures a subject's states, each from a copy of a single moment.
 *
 * A process can be paused in the middle of changing its heap. Then its objects do not add up to
 * Lua's own count, and it is paused again. */
#pragma once

#include "attach/subject.h"
#include "lheap/analysis/snapshot.h"

typedef struct {
    size_t kept_text;
    size_t only_state; /* a state's number, or 0 for all */
    bool with_threads;

    /* Is called for each state, while the mirror still holds its moment. `snapshot` is NULL if the
     * heap could not be read, and otherwise is to be retained if it is wanted. */
    Status (*use)(void *context, ForeignState *state, Snapshot *snapshot,
                  const AddressList *threads);
    void *context;
} StillRequest;

Status still_copy_capture(Subject *subject, const StillRequest *request);
