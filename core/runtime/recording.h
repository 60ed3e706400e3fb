/* A recording: a call tree that a module fills, and the profiles taken from it. It belongs to the
 * runtime while it runs and to its handle while it has one, and is freed when neither is left. */
#pragma once

#include "core/runtime/outputs.h"
#include "core/runtime/runtime.h"
#include "core/runtime/timeline.h"

#include <sys/types.h>

typedef struct Recording Recording;
struct Recording {
    Activity activity;
    Runtime *runtime; /* NULL unless running */
    bool has_handle;
    pid_t process;
    VEC(char) title;
    Outputs outputs;
    size_t depth;
    bool keeps_timeline;

    /* Whoever fills these holds the runtime's guard. */
    ProfileFacts facts;
    int64_t started; /* monotonic */
    CallTree tree;
    Timeline timeline;

    /* The module's. After `detach` it touches the recording no more. */
    void (*detach)(Recording *recording);
    void *source;
    Recording *next_of_source;
    int64_t joined; /* on the source's clock */

    /* Called once the outputs are written, if set. */
    void (*on_stop)(const Recording *recording);

    Profile *result;           /* once stopped */
    const char *failed_output; /* the first that could not be written */
};

/* Has a handle, and is not yet running. NULL for lack of memory. */
Recording *recording_new(Span title, size_t depth);

/* Hands an attached recording to a runtime that is not closed, and starts its clock. */
void recording_begin(Recording *recording, Runtime *runtime);

/* The profile so far of a running recording. `running` is the thread that asks. */
Status recording_peek(Recording *recording, const lua_State *running, bool restart,
                      Profile **profile);

/* Sets `result` and writes the outputs. Does nothing unless running. If there is nobody to tell,
 * failures go to standard error. */
Status recording_stop(Recording *recording, const lua_State *running, bool complain);

void recording_drop_handle(Recording *recording);
