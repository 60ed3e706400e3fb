/* The registers and C stack of the calling OS thread. All but machine_stack is safe in a signal
 * handler. */
#pragma once

#include "core/base/interrupt.h"
#include "core/os/registers.h"

/* Zeros if the bounds are unknown. */
StackBounds machine_stack(void);

/* Describes a signal handler's third argument, or with NULL the caller itself. */
Interrupt machine_interrupt(const void *signal_context, StackBounds bounds);

/* Compares four aligned bytes at any address, without faulting. May change errno. */
Probe machine_probe(const void *address, uint32_t expected);
