/* lprof.frame: ends a lap for every recording of a state. */
#pragma once

#include "core/runtime/recording.h"

/* Allocates nothing in Lua. */
void marks_end_lap(Runtime *runtime);

/* For a recording that starts, or starts afresh. */
void marks_begin_lap(Recording *recording, int64_t now);

/* Counts the bytes that the state allocates, until its last recording stops. */
void marks_count_allocations(Runtime *runtime);
void marks_stop_counting(Runtime *runtime);
