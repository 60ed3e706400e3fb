/* The parts of the public API that differ between versions, for Lua 5.4. */
#pragma once

#include "core/vm/lua54/api.h"

#include <limits.h>

enum { VM_LARGEST_STACK = LUAI_MAXSTACK };

static inline void vm_step_collector(lua_State *L, size_t bytes) {
    lua_gc(L, LUA_GCSTEP, bytes / 1024 < INT_MAX ? (int)(bytes / 1024) : INT_MAX);
}
