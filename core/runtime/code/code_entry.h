/* Makes the code entry of a function that is met for the first time, and gives it a first name.
 * Safe in a signal handler and inside the allocator. */
#pragma once

#include "core/runtime/code/code.h"

/* The entry of a frame in `chain`, which `callers` has just passed. NO_ID for lack of memory, as
 * for the next two. */
FunctionId code_enter(Code *code, const Frame *frame, const FrameWalk *callers, const Chain *chain);

/* If that entry is a C metamethod that its caller has called for a field, the field's own entry. */
FunctionId code_enter_property(Code *code, FunctionId id, const FrameWalk *callers);

/* The entry of a native frame's function. */
FunctionId code_enter_native(Code *code, uintptr_t function);

/* Names this one function value. Other closures of its code keep their names. */
Status code_give_name(Code *code, Value function, Span name);
