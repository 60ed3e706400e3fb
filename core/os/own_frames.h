/* The calling thread's native frames, by the unwinder of the compiler's own runtime. It needs
 * nothing installed, but may lock, and so is not for signal handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t address; /* that its call returns to */
    uintptr_t bottom;  /* its stack pointer at that call */
} OwnFrame;

/* Visits the caller's frame and those outside it, while `visit` returns true. */
void own_frames_visit(bool (*visit)(void *context, OwnFrame frame), void *context);

/* The start of the function that a return address lies in, or 0. */
uintptr_t own_function_around(uintptr_t return_address);
