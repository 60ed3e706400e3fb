/* Where an OS thread was when we stopped it: what core/os knows and core/vm needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    PROBE_UNREADABLE,
    PROBE_DIFFERENT,
    PROBE_EQUAL,
} Probe;

typedef struct {
    uintptr_t low;
    uintptr_t high;
} StackBounds;

static inline bool within_bounds(StackBounds bounds, uintptr_t address) {
    return address >= bounds.low && address < bounds.high;
}

/* The host allocates a fiber's stack itself, so we may not know where it ends. */
typedef enum {
    EXTENT_EXACT,
    EXTENT_TOO_LONG,  /* it may take in other memory, such as other fibers' stacks */
    EXTENT_TOO_SHORT, /* it may take in other memory, or end before the stack does */
} StackExtent;

enum { GENERAL_REGISTERS = 15, CALLEE_SAVED_REGISTERS = 6 };

typedef struct {
    /* The live part of the C stack, lowest address first. All of it can be read. */
    const uintptr_t *stack;
    const uintptr_t *stack_end;
    StackExtent extent;
    StackBounds thread_stack; /* the OS thread's own stack, even while a fiber runs */

    /* The next instruction and the general registers, callee-saved ones first; zeros when the
     * thread stopped by calling us. */
    uintptr_t instruction;
    uintptr_t registers[GENERAL_REGISTERS];

    /* Whether a signal stopped the thread. Unlike a call, it can land between any two stores. */
    bool asynchronous;

    /* Whether another OS thread may be running what is read, though not freeing any of it. */
    bool concurrent;

    /* Compares four aligned bytes at any address, without faulting. */
    Probe (*probe)(const void *address, uint32_t expected);
} Interrupt;
