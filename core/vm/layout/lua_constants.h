/* What the walkers need of Lua's public headers, for reading a Lua from outside. So a build reads
 * every version, whichever headers it has. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct lua_State lua_State;
typedef int64_t lua_Integer;
typedef double lua_Number;
typedef void *(*lua_Alloc)(void *ud, void *block, size_t old_size, size_t size);

enum {
    LUA_TNIL,
    LUA_TBOOLEAN,
    LUA_TLIGHTUSERDATA,
    LUA_TNUMBER,
    LUA_TSTRING,
    LUA_TTABLE,
    LUA_TFUNCTION,
    LUA_TUSERDATA,
    LUA_TTHREAD,
};

enum { LUA_OK, LUA_YIELD };
enum { LUA_MINSTACK = 20, LUA_RIDX_GLOBALS = 2 };

#define LUA_RIDX_LAST REGISTRY_LAST_RESERVED
#define LUA_GNAME "_G"
#define LUA_LOADED_TABLE "_LOADED"
