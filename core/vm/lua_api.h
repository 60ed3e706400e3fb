/* Lua's public API. Include this rather than lua.h.
 *
 * Whatever another Lua version lacks is a weak reference. The library then still loads there, and
 * can say which Lua it needs instead of failing with "undefined symbol". */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#if LUA_VERSION_NUM != 504
#error "lprof needs the headers of Lua 5.4; set LUA_INCDIR"
#endif

/* The library hides every other symbol. */
#define EXPORTED __attribute__((visibility("default")))

#pragma weak lua_ident
#pragma weak lua_absindex
#pragma weak lua_callk
#pragma weak lua_copy
#pragma weak lua_geti
#pragma weak lua_getglobal
#pragma weak lua_getiuservalue
#pragma weak lua_isinteger
#pragma weak lua_newuserdatauv
#pragma weak lua_pcallk
#pragma weak lua_rawgetp
#pragma weak lua_rawlen
#pragma weak lua_rawsetp
#pragma weak lua_rotate
#pragma weak lua_setglobal
#pragma weak lua_setiuservalue
#pragma weak lua_toclose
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
#pragma weak luaL_typeerror

/* A host may leave any of the standard libraries out. */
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
