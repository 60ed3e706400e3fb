/* Puts native frames between Lua's, in their true order. Safe in a signal handler. */
#pragma once

#include "core/os/backtrace.h"
#include "core/runtime/code/stack.h"

/* `lua` was captured with its hidden frames. Fails for lack of memory. */
bool merge_stacks(Code *code, const Backtrace *native, const Stack *lua, Stack *merged);
