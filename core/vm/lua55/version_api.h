/* The parts of the public API that Lua 5.5 spells otherwise than 5.4. */
#pragma once

#include "core/vm/lua54/api.h"

#if SYSTEM_HAS_WEAK_SYMBOLS
#pragma weak lua_pushexternalstring
#endif

#define lua_newstate(allocate, ud) (lua_newstate)(allocate, ud, 0)

/* The limit is no longer in the headers, unless the host has set its own. */
#ifdef LUAI_MAXSTACK
enum { VM_LARGEST_STACK = LUAI_MAXSTACK };
#else
enum { VM_LARGEST_STACK = 1000000 };
#endif

static inline void vm_step_collector(lua_State *L, size_t bytes) {
    lua_gc(L, LUA_GCSTEP, bytes);
}
