/* The lalloc module of the Lua API. */
#pragma once

#include "core/binding/recording_object.h"

int luaopen_lalloc(lua_State *L);

/* The name under which lalloc.lua finds it in lprof's library. */
int luaopen_lprof_lalloc(lua_State *L);

/* A Starter. */
Recording *start_tracking(lua_State *L, int index);
