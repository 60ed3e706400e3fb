/* A job done by a forked copy of the process. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t parent;
    pid_t process;
    volatile Status *shared; /* NULL once it has ended */
    Status status;
} Child;

/* The child has none of the host's signal handlers, and only its three standard descriptors. */
Status child_start(Status (*job)(void *context), void *context, Child *child);

/* Returns whether it has ended, and then `status` is the job's or STATUS_CHILD_DIED. */
bool child_ended(Child *child, bool wait);
