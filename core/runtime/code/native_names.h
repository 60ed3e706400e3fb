/* Names native code, and tells the interpreter's own from the host's. Not for signal handlers. */
#pragma once

#include "core/runtime/code/code.h"

/* `by_node` is from tree_functions_in_use. Names the native functions in it, and replaces the
 * interpreter's own with NO_ID. That goes by symbol name, since Lua may be linked into the host.
 * Returns false for lack of memory. */
bool native_names_hide_interpreter(Code *code, const CallTree *tree, FunctionId *by_node);
