/* Names code entries by looking for their functions in modules, classes and variables. */
#pragma once

#include "core/runtime/code.h"

/* Settles every entry. The state must be at a safe point. The search is breadth-first and bounded,
 * so a large heap costs no more than a few milliseconds; it runs no Lua code. */
void names_settle(Code *code, const lua_State *running);
