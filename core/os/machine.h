/* The registers and C stack of an OS thread, however it was stopped.
 *
 * A "stop context" is what the system gives for that: a signal handler's third argument, or the
 * registers of a suspended thread. NULL stands for the calling thread, where it is now. All but
 * machine_stack is safe in a signal handler. */
#pragma once

#include "core/os/interrupt.h"

/* Of the calling thread. Zeros if the bounds are unknown. */
StackBounds machine_stack(void);

ThreadId machine_stopped_thread(const void *stop_context);

/* `bounds` are that thread's. */
Interrupt machine_interrupt(const void *stop_context, StackBounds bounds);

/* Compares four aligned bytes at any address, without faulting. May change errno. */
Probe machine_probe(const void *address, uint32_t expected);
