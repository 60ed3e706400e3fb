/* Learns the standard library's functions from a scratch state. So they have names even where a
 * host has renamed or hidden them. */
#pragma once

#include "core/vm/layout/lua_api.h"

/* May raise. */
void learn_builtins(lua_State *scratch);
