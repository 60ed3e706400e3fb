/* The registers and C stack of the calling OS thread. Only machine_stack and machine_symbol may not
 * be called in a signal handler. */
#pragma once

#include "core/base/interrupt.h"
#include "core/base/label.h"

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

/* An exported name, else library+offset. */
void machine_symbol(const void *address, Label *label);
