/* The registers and C stack of the calling OS thread. All but machine_stack is safe in a signal
 * handler. */
#pragma once

#include "core/base/interrupt.h"

/* Zeros if the bounds are unknown. */
StackBounds machine_stack(void);

/* Describes a signal handler's third argument, or with NULL the caller itself. */
Interrupt machine_interrupt(const void *signal_context, StackBounds bounds);

/* Compares four aligned bytes at any address, without faulting. May change errno. */
Probe machine_probe(const void *address, uint32_t expected);

typedef enum {
    SYSCALL_NONE,
    SYSCALL_RETURNING,
    SYSCALL_BROKEN,     /* the signal made a blocking call fail with EINTR */
    SYSCALL_RESTARTING, /* it interrupted one that the kernel will make again */
} SyscallState;

SyscallState machine_syscall_state(const void *signal_context);

/* The number of a call that is SYSCALL_RESTARTING. */
long machine_syscall_number(const void *signal_context);

uintptr_t machine_instruction(const void *signal_context);

/* `top` is aligned to 16 bytes. */
void machine_call_on_stack(void (*function)(void *argument), void *argument, void *top);
