/* What `lprof exec` records of one state, and how that gets into the spool. */
#pragma once

#include "agent/exec/spool.h"
#include "agent/heap_watch.h"
#include "core/os/system.h"

typedef struct FollowerResult FollowerResult;
struct FollowerResult {
    HeapWatch heap;
    const Spool *spool;
    Runtime *runtime;
    Recording *recording; /* NULL for a snapshot */
    int64_t began;
    void (*on_complete)(
        FollowerResult *result); /* it is saved for good, though the state lives on */
};

/* Set while this thread has a child write results, and so in that child too. */
extern THREAD_LOCAL bool follower_is_writing;

/* The caller has set `spool`, `runtime` and `on_complete`. In a forked child, begins afresh. */
void follower_result_begin(FollowerResult *result);

/* Call it on each other thread that goes on with the state. */
void follower_result_move_here(const FollowerResult *result);

/* False if there is surely nothing to save. Safe in a signal handler. */
bool follower_result_may_have_data(const FollowerResult *result);

/* Stops recording, and saves. */
Status follower_result_finish(FollowerResult *result);

/* For a forked child of a process that is ending: saves it, and leaves the recording as it is. */
Status follower_result_save_copy(const FollowerResult *result);

void follower_result_drop(FollowerResult *result);
