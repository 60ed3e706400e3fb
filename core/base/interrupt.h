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
    /* The live part of the C stack, lowest address first. All of it can be read. */
    const uintptr_t *stack;
    const uintptr_t *stack_end;

    /* The next instruction and the callee-saved registers; zeros when the thread stopped by calling
     * us. */
    uintptr_t instruction;
    uintptr_t registers[6];

    /* A signal can land between any two stores, a call cannot. */
    bool asynchronous;

    /* Compares four aligned bytes at any address, without faulting. */
    Probe (*probe)(const void *address, uint32_t expected);
} Interrupt;
