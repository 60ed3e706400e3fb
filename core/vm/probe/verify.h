/* Finds the layout that the running Lua has, by trying each that we know. The release's number
 * plays no part in the choice. */
#pragma once

#include "core/vm/layout/lua_api.h"

/* Takes the scratch state. NULL if a layout passes, which then stays chosen. Otherwise, what failed
 * for the one that got furthest. */
const char *verify_layout(lua_State *L);
