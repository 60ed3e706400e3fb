/* Names native code, and tells the interpreter's own from the host's. Not for signal handlers. */
#pragma once

#include "core/runtime/code/code.h"

/* Takes the function of each node that is in use, names the native ones, and clears those that are
 * the interpreter at work. Where Lua is linked into the host, only names can tell. Fails for lack
 * of memory. */
bool native_names_hide_interpreter(Code *code, const CallTree *tree, FunctionId *by_node);
