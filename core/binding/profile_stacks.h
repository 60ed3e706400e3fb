/* The methods of profiles whose results nest or share tables, and so are no records. */
#pragma once

#include "core/vm/layout/lua_api.h"

int profile_method_tree(lua_State *L);
int profile_method_timeline(lua_State *L);
