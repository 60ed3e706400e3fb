/* The functions of the Lua API that add and subtract profiles. */
#pragma once

#include "core/vm/layout/lua_api.h"

int profile_method_merge(lua_State *L);
int profile_method_diff(lua_State *L);

/* lprof.compare */
int profile_function_compare(lua_State *L);
