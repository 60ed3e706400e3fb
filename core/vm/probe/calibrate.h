/* Finds the landmarks of this build of the interpreter, by running it. */
#pragma once

#include "core/vm/layout/lua_api.h"

#include <stdbool.h>

/* Takes a scratch state whose layout has been checked. Fails only for lack of memory. */
bool calibrate(lua_State *scratch);
