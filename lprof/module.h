/* The lprof module of the Lua API. */
#pragma once

#include "core/binding/recording_object.h"

int luaopen_lprof(lua_State *L);

/* The name under which lprof.lua finds it in the library. */
int luaopen_lprof_sampler(lua_State *L);

/* A Starter. */
Recording *start_sampling(lua_State *L, int index);

/* lprof.owner */
int declare_owner(lua_State *L);

/* lprof.name */
int name_function(lua_State *L);
