/* Makes the copy of a running thread's frames consistent, so that the walkers can read it.
 *
 * The thread runs on while it is read, and a short call is over before the next read. Starting
 * again would favour the code that makes few calls. So what one read has decided stands: the thread
 * says how deep it is, and each call frame says whose it is. Only what does not fit is read again:
 * a function's slot, which a result soon overwrites, or a caller that has gone on. */
#pragma once

#include "core/vm/outside/find_builtins.h"

/* Fetches up to `count` frames in one system call, where earlier looks have found them. */
void vm_fetch_frames(const lua_State *thread, size_t count);

/* Covers the `count` innermost frames. Returns false if the stack is being reallocated. */
bool vm_steady_frames(const lua_State *thread, size_t count, const FunctionMakers *makers);

/* The thread that this one's top frame is resuming, or NULL. It may have yielded since. */
const lua_State *vm_resumed_thread(const lua_State *thread);

/* A coroutine may yield between the reading of its resumer and its own. At the sample's moment it
 * was not yet in the function that yields, so that frame is skipped. */
bool vm_has_just_yielded(const lua_State *thread);

/* Whether the innermost Lua function is still there. It can return, and its prototype be freed,
 * while its lines and its code are being read. */
bool vm_innermost_code_survives(const lua_State *thread);
