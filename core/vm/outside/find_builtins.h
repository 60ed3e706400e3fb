/* Learns the standard library's functions from the state that is being read. */
#pragma once

#include "core/vm/frames.h"

enum { VM_FUNCTION_MAKERS = 5 };

/* The builtins that return functions which no library has a field for, such as coroutine.wrap. */
typedef struct {
    uintptr_t addresses[VM_FUNCTION_MAKERS];
} FunctionMakers;

/* Adds those that package.loaded has now. */
void vm_find_builtins(const lua_State *main, FunctionMakers *makers);

/* Adds the C function in `slot`, if it is one that a maker has returned. `caller` is the call frame
 * before its own. */
void vm_meet_c_function(const FunctionMakers *makers, const void *slot, const void *caller);
