/* Makes the code entry of a native frame's function. Safe in a signal handler. */
#pragma once

#include "core/runtime/code/code.h"

/* NO_ID for lack of memory. */
FunctionId code_enter_native(Code *code, uintptr_t function);
