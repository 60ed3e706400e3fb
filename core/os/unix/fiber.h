/* The stack of a thread that is not on its own. Safe in a signal handler. */
#pragma once

#include "core/os/machine.h"

/* Sets `stack_end` and `extent`. `marker` is the word at the top of some fibers' stacks, or 0. */
void fiber_find_end(Interrupt *interrupt, uintptr_t marker);
