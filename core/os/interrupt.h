/* Where an OS thread was when we stopped it: what core/os knows and core/vm needs. */
#pragma once

#include "core/os/cpu.h"
#include "core/os/thread.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    PROBE_UNREADABLE,
    PROBE_DIFFERENT,
    PROBE_EQUAL,
} Probe;

/* No system has smaller pages, so what a probe says holds for so many aligned bytes. */
enum { SMALLEST_PAGE = 4096 };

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

typedef struct {
    ThreadId thread;

    /* The live part of the C stack, lowest address first. All of it can be read. */
    const uintptr_t *stack;
    const uintptr_t *stack_end;
    StackExtent extent;
    StackBounds thread_stack; /* the OS thread's own stack, even while a fiber runs */

    /* The next instruction and the general registers, callee-saved ones first; zeros when the
     * thread stopped by calling us, or the system does not show them. */
    uintptr_t instruction;
    uintptr_t registers[GENERAL_REGISTERS];

    /* Whether a signal or another thread stopped it. Unlike a call, it can land between any two
     * stores. */
    bool asynchronous;

    /* Whether another OS thread may be running what is read, though not freeing any of it. */
    bool concurrent;

    /* Compares four aligned bytes at any address, without faulting. */
    Probe (*probe)(const void *address, uint32_t expected);
} Interrupt;
