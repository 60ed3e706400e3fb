/* Keeps a state's code entries from growing without end in a program that keeps loading new code.
 */
#pragma once

#include "core/runtime/state/runtime.h"

/* Once the entries have grown by half, drops the addresses of freed code and the entries that no
 * running recording uses, and renumbers the rest. The caller holds the guard. Does nothing for lack
 * of memory. */
void pruning_drop_unused_code(Runtime *runtime);
