/* Lua's public API, spelled as in 5.4 whatever the version. Include this rather than lua.h.
 *
 * Whatever another Lua version lacks is a weak reference. The library then still loads there, and
 * can say which Lua it needs instead of failing with "undefined symbol". */
#pragma once

#include "core/os/system.h"

#ifdef VM_OUTSIDE
#include "core/vm/layout/lua_constants.h"
#else

/* Has the names of a host whose Lua has C++ linkage. */
#ifdef LPROF_HOST_FACTS
#include "host_facts.h"
#endif

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

_Static_assert(sizeof(lua_Number) <= sizeof(double) && sizeof(lua_Integer) <= sizeof(void *),
               "lprof cannot read a Lua whose numbers are wider than 64 bits");

#if SYSTEM_HAS_WEAK_SYMBOLS
#pragma weak lua_ident
#pragma weak lua_absindex
#pragma weak lua_callk
#pragma weak lua_copy
#pragma weak lua_getglobal
#pragma weak lua_isinteger
#pragma weak lua_pcallk
#pragma weak lua_rawgetp
#pragma weak lua_rawlen
#pragma weak lua_rawsetp
#pragma weak lua_rotate
#pragma weak lua_tointegerx
#pragma weak lua_tonumberx
#pragma weak lua_yieldk
#pragma weak luaL_buffinitsize
#pragma weak luaL_checkversion_
#pragma weak luaL_getsubtable
#pragma weak luaL_loadbufferx
#pragma weak luaL_requiref
#pragma weak luaL_setfuncs
#pragma weak luaL_tolstring

/* A host may leave out binary chunks, and any of the standard libraries. */
#pragma weak lua_dump
#pragma weak luaopen_base
#pragma weak luaopen_coroutine
#pragma weak luaopen_debug
#pragma weak luaopen_io
#pragma weak luaopen_math
#pragma weak luaopen_os
#pragma weak luaopen_package
#pragma weak luaopen_string
#pragma weak luaopen_table
#pragma weak luaopen_utf8
#define LUA_IDENTITY lua_ident
#else
#define LUA_IDENTITY NULL /* a DLL does not export it */
#endif

#include "version_api.h"

/* A zero for lua_gc, which 5.5 reads as a size_t and the others as an int. */
#define NO_GC_ARGUMENT ((size_t)0)

/* For Lua to fill in. A host may have raised LUA_IDSIZE, which makes the real one longer. */
typedef union {
    lua_Debug frame;
    char room[8192];
} RoomyDebug;

#endif
