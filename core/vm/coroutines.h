/* What has become of a coroutine whose address we have kept. Safe in a signal handler. */
#pragma once

#include "core/vm/frames.h"

typedef enum {
    COROUTINE_FREED,
    COROUTINE_DEAD, /* by an error, or found unreachable */
    COROUTINE_IDLE, /* it has no frames: not started, finished, or freed just now */
    COROUTINE_ACTIVE,
    COROUTINE_SUSPENDED,
} CoroutineStatus;

/* The thread may have been freed at any time, and its memory reused or unmapped. Lua drops a
 * thread's frames before it frees it, so one that is left intact is never taken to have any. */
CoroutineStatus vm_coroutine_status(const lua_State *main, const lua_State *thread,
                                    Probe (*probe)(const void *, uint32_t));

/* Calls `visit` for each coroutine, and in some versions the main thread, at a safe point. It takes
 * a walk over all objects. Returns false if `visit` does. */
bool vm_each_coroutine(const lua_State *main, bool (*visit)(void *context, const lua_State *thread),
                       void *context);
