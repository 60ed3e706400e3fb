/* The public API that Lua 5.4 and 5.5 have in common. */
#pragma once

#include <lauxlib.h>
#include <stdbool.h>

#if SYSTEM_HAS_WEAK_SYMBOLS
#pragma weak lua_getiuservalue
#pragma weak lua_newuserdatauv
#pragma weak lua_setiuservalue
#pragma weak lua_toclose
#pragma weak luaL_typeerror
#endif

#define VM_TEMPORARY_NAME "(temporary)"

static inline bool vm_set_generational(lua_State *L, bool on) {
    lua_gc(L, on ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
    return true;
}
