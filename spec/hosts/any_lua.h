/* Lets the specs' C code be written for Lua 5.4, and compile for 5.3 and 5.5 too. */
#pragma once

#include <lua.h>

#if LUA_VERSION_NUM == 503
#define LUA_GNAME "_G"
#define lua_newuserdatauv(L, size, values) ((void)(values), lua_newuserdata(L, size))
#define lua_setiuservalue(L, index, nth) lua_setuservalue(L, index)
#define lua_resume(L, from, arguments, results) ((void)(results), (lua_resume)(L, from, arguments))
#elif LUA_VERSION_NUM == 505
#define lua_newstate(allocate, ud) (lua_newstate)(allocate, ud, 0)
#endif
