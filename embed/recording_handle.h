/* The C API's handle of a recording, with what it keeps for the queries of frames. */
#pragma once

#include "core/runtime/recording/last_frame.h"
#include "embed/lprof.h"

struct lprof_Recording {
    Recording *recording;
    LastFrame last_frame;
    VEC(lprof_Row) rows; /* of `last_frame` */
    VEC(const lprof_Row *) row_pointers;
    lprof_FrameCallback callback;
    void *callback_ud;
    bool in_callback;
    bool stopped; /* by the callback, which may go on reading its frame */
};

/* Fails if it is NULL or stopped, and records that for lprof_last_error. */
Status recording_handle_check(const lprof_Recording *handle);

/* Inside the handle's callback, this waits until that has returned. */
void recording_handle_free(lprof_Recording *handle);
