/* Loads lprof.so for a Lua library. Each version's serves the first library of that version. */
#pragma once

#include "agent/preload/agent.h"
#include "agent/preload/libraries.h"

#define INTERPOSED __attribute__((visibility("default")))

/* These two give NULL if the library cannot be recorded from inside. */
const Agent *agent_load(const LuaLibrary *lua);
const Agent *agent_if_loaded(const LuaLibrary *lua);

/* These tell every agent that is loaded. */
void agents_state_missed(void);
void agents_before_leaving(void);
void agents_after_failing_to_leave(void);
