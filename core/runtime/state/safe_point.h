/* Gets work done at a thread's next call or return, by a debug hook that fires once. */
#pragma once

#include "core/runtime/state/runtime.h"

/* Calls each of the runtime's `at_safe_point` listeners then. The caller holds the guard, and may
 * be a signal handler or another OS thread. Returns false where a hook could change the program. */
bool safe_point_request(Runtime *runtime, lua_State *thread);

/* The same, but also fires in a loop that makes no calls. Call it only on the OS thread that runs
 * `thread`. */
bool safe_point_demand(Runtime *runtime, lua_State *thread);
