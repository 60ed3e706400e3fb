/* The lheap module of the Lua API. */
#pragma once

#include "core/vm/layout/lua_api.h"

int luaopen_lheap(lua_State *L);

/* The name under which lheap.lua finds it in lprof's library. */
int luaopen_lprof_lheap(lua_State *L);

int lheap_external(lua_State *L);

/* lheap.name */
int lheap_name(lua_State *L);
