/* lprof.frame: ends a host frame for every recording of a state. */
#pragma once

#include "core/runtime/recording/recording.h"

/* Allocates nothing in Lua. It then gives each FrameWatch that is due its notice, without the
 * guard. That runs the host's code, so the runtime may be gone afterwards. */
void frame_boundary_cross(Runtime *runtime);

/* For a recording that starts, or starts afresh. */
void frame_boundary_begin(Recording *recording, int64_t now);

/* Counts the bytes that the state allocates, until its last recording stops. */
void frame_boundary_count_allocations(Runtime *runtime);
void frame_boundary_stop_counting(Runtime *runtime);
