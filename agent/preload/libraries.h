/* Finds the Lua library that a call was meant for, and loads lprof.so for it. A process may have
 * several, and a plugin's may be hidden from everything else. */
#pragma once

#include "agent/preload/agent.h"

typedef enum {
    AUXILIARY_NEW_STATE,
    NEW_STATE,
    CLOSE,
    CALL,
    PROTECTED_CALL,
    RESUME,
    LUA_FUNCTION_COUNT,
} LuaFunction;

typedef void *(*WordFunction)(void *, void *, void *, void *, void *, void *);

typedef struct {
    WordFunction functions[LUA_FUNCTION_COUNT]; /* NULL for one that it lacks */
    const char *path;
    int minor_version; /* 0 if it does not say */
} LuaLibrary;

/* NULL if the process has none. It stays loaded. */
const LuaLibrary *library_used_by(const void *caller);

/* These two give NULL if the library cannot be recorded from inside. */
const Agent *agent_load(const LuaLibrary *lua);
const Agent *agent_if_loaded(const LuaLibrary *lua);

void agents_before_leaving(void);
void agents_after_failing_to_leave(void);
