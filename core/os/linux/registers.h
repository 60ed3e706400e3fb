/* What the processor's registers say of a stopped thread. Each function takes a signal handler's
 * third argument, and is safe there. */
#pragma once

#include "core/os/interrupt.h"

const uintptr_t *registers_stack_pointer(const void *signal_context);

/* Fills an Interrupt's `registers`. */
void registers_copy(const void *signal_context, uintptr_t *registers);

typedef enum {
    SYSCALL_NONE,
    SYSCALL_RETURNING,
    SYSCALL_BROKEN,     /* the signal made a blocking call fail with EINTR */
    SYSCALL_RESTARTING, /* it interrupted one that the kernel will make again */
} SyscallState;

SyscallState registers_syscall_state(const void *signal_context);

/* The number of a call that is SYSCALL_RESTARTING. */
long registers_syscall_number(const void *signal_context);

/* The first or, with 1, the second argument of a system call that is returning. UINTPTR_MAX if its
 * result has replaced it. */
uintptr_t registers_syscall_argument(const void *signal_context, size_t index);

uintptr_t registers_instruction(const void *signal_context);
uintptr_t registers_frame_pointer(const void *signal_context);

/* Only right at a function's first instruction. */
uintptr_t registers_return_address(const void *signal_context);

/* The register that a call leaves its return address in, or 0 if the processor has none. */
uintptr_t registers_link(const void *signal_context);

/* `top` is aligned to 16 bytes. */
void call_on_stack(void (*function)(void *argument), void *argument,
                   void *top) __asm__("lprof_call_on_stack");

/* These two take the registers of another process's thread, as an elf_gregset_t. The second fills
 * in the callee-saved ones. */
uintptr_t registers_saved_stack_pointer(const void *saved);
void registers_copy_saved(const void *saved, uintptr_t *registers);
