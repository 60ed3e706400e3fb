/* A debug hook that fires once, at a thread's next call or return, and leaves no trace. The
 * program's own hook, if it has one, misses no event. */
#pragma once

#include "core/vm/layout/lua_api.h"

#include <stdbool.h>

typedef struct {
    lua_Hook ours;
    lua_Hook displaced; /* the program's own hook; only one per state is supported */
} OneShot;

/* Safe in a signal handler, and from another OS thread. Returns false where a hook could change
 * what the program sees. */
bool vm_hook_arm(OneShot *shot, lua_State *thread);

/* Makes an armed hook fire at the next instruction, unless the program's own hook counts
 * instructions or follows lines. Then it fires at the latest when that one would. */
void vm_hook_hasten(lua_State *thread);

/* The first thing that `ours` must call. Returns the hook to pass the event on to, or NULL. */
lua_Hook vm_hook_disarm(const OneShot *shot, lua_State *thread, const lua_Debug *event);

bool vm_has_hook(lua_State *thread);
