/* Feeds a recording with allocations. Each recording has an allocator link of its own. */
#pragma once

#include "core/runtime/recording/recording_control.h"

/* Begins a recording whose interval is the mean bytes between samples, or 0 for every block. */
Status hook_start(Runtime *runtime, Recording *recording);
