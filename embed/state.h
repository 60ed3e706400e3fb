/* How the C API gets into a state without raising errors. */
#pragma once

#include "core/runtime/state/runtime.h"

/* NULL if the state has none, or is NULL. */
Runtime *state_find_runtime(lua_State *L);

/* Makes the runtime if need be. Records a failure for lprof_last_error. */
Status state_runtime(lua_State *L, Runtime **runtime);
