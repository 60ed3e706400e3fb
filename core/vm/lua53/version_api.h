/* The parts of the public API that Lua 5.3 lacks or spells otherwise. */
#pragma once

#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>

#if SYSTEM_HAS_WEAK_SYMBOLS
#pragma weak lua_getuservalue
#pragma weak lua_newuserdata
#pragma weak lua_setuservalue
#endif

/* Every userdata has one user value. */
#define lua_newuserdatauv(L, size, values) lua_newuserdata(L, size)
#define lua_getiuservalue(L, index, nth) lua_getuservalue(L, index)
#define lua_setiuservalue(L, index, nth) lua_setuservalue(L, index)

#define lua_resume(L, from, arguments, results) ((void)(results), (lua_resume)(L, from, arguments))

#define LUA_GNAME "_G"
#ifndef LUA_LOADED_TABLE
#define LUA_LOADED_TABLE "_LOADED"
#endif

/* What lua_getlocal calls a register that holds no variable. */
#define VM_TEMPORARY_NAME "(*temporary)"

enum { VM_LARGEST_STACK = LUAI_MAXSTACK };

static inline int luaL_typeerror(lua_State *L, int argument, const char *expected) {
    const char *found = luaL_typename(L, argument);
    if (luaL_getmetafield(L, argument, "__name") == LUA_TSTRING)
        found = lua_tostring(L, -1);
    return luaL_argerror(L, argument, lua_pushfstring(L, "%s expected, got %s", expected, found));
}

/* Has the collector work as if so many bytes had been allocated. */
static inline void vm_step_collector(lua_State *L, size_t bytes) {
    lua_gc(L, LUA_GCSTEP, bytes / 1024 < INT_MAX ? (int)(bytes / 1024) : INT_MAX);
}

/* Returns whether this version has a generational mode. */
static inline bool vm_set_generational(lua_State *L, bool on) {
    (void)L, (void)on;
    return false;
}
