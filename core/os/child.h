/* A job done by a forked copy of the process. Where core/os/system.h says that the system cannot
 * make one, starting fails. */
#pragma once

#include "core/os/process.h"

#include <stdbool.h>

typedef struct {
    ProcessId parent;
    ProcessId process;
    volatile Status *shared; /* NULL once it has ended */
    Status status;
} Child;

enum { CHILD_KEEPS_ALL = -2 };

/* Zeroed memory that stays shared with children, or NULL. */
void *child_share(size_t size);
void child_unshare(void *memory, size_t size);

/* The child has none of the host's signal handlers. Of its descriptors it has the three standard
 * ones and `kept`, which may also be -1 or CHILD_KEEPS_ALL. */
Status child_start(Status (*job)(void *context), void *context, int kept, Child *child);

/* Returns whether it has ended, and then `status` is the job's or STATUS_CHILD_DIED. */
bool child_ended(Child *child, bool wait);

/* Waits for the job, in a child that the host cannot notice. It may be called in a signal handler,
 * or with the host's locks held: a child that deadlocks is tried again, and in the end given up. So
 * is one that computes for 100 seconds. */
Status child_run_quietly(Status (*job)(void *context), void *context);

/* The same, with `kept` as for child_start. */
Status child_run_quietly_keeping(Status (*job)(void *context), void *context, int kept);

/* For such a child. Call it with true before a step that takes no time unless it spins on a lock,
 * and with false afterwards. A child that uses CPU time in between is soon given up. */
void child_expect_no_work(bool expect);
