/* The registers and C stack of the calling OS thread. All but machine_stack is safe in a signal
 * handler. */
#pragma once

#include "core/base/interrupt.h"

#include <sys/types.h>

typedef struct {
    uintptr_t low;
    uintptr_t high;
} StackBounds;

/* Zeros if the bounds are unknown. */
StackBounds machine_stack(void);

/* Describes a signal handler's third argument, or with NULL the caller itself. */
Interrupt machine_interrupt(const void *signal_context, StackBounds bounds);

/* Whether the signal made a blocking system call fail with EINTR. */
bool machine_broke_a_wait(const void *signal_context);

bool machine_thread_exists(pid_t thread);
