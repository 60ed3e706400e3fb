/* The functions of lprof.outside that run a command for `lprof exec`. */
#pragma once

#include "core/vm/layout/lua_api.h"

extern const luaL_Reg COMMAND_FUNCTIONS[];
