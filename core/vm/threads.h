/* Finds the Lua threads that are running on this OS thread. Safe in a signal handler. */
#pragma once

#include "core/base/interrupt.h"
#include "core/vm/lua_api.h"

/* Lua's own limit on nested C calls keeps a chain of resumers shorter than this. */
enum { VM_MAX_CHAIN = 200 };

typedef struct {
    lua_State *threads[VM_MAX_CHAIN]; /* each resumed the next; the last one is running */
    size_t count;                     /* 0 when the host is outside Lua */
} Chain;

void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain);
