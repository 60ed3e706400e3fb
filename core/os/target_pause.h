/* Keeps a process still while a job reads it.
 *
 * It is held by ptrace, which the kernel undoes as soon as the tracer is gone. So however lprof
 * ends, the process runs on, and gets the signals that came meanwhile. */
#pragma once

#include "core/os/target.h"

/* Which threads have been asleep. Those are left alone, since a pause breaks calls such as
 * epoll_wait. A zeroed one has none. */
typedef Map Sleepers;

Status sleepers_note(const Target *target, Sleepers *sleepers);

typedef struct {
    const Sleepers *sleepers;
    /* How many times a running thread is looked at first, to learn how shallow its C stack gets. It
     * is then held at such a point, where it is least likely to be in the middle of something. */
    size_t looks;
    void (*job)(void *context);
    void *context;

    bool stopped_any;
    bool disturbed; /* a thread that was left alone woke up, so what the job read is no good */
} Pause;

/* Refreshes the target once it is still, and then runs the job on another thread. */
Status target_pause(Target *target, Pause *pause);
