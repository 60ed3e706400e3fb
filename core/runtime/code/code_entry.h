/* Makes the code entry of a function that is met for the first time, and gives it a first name.
 * Safe in a signal handler and inside the allocator. */
#pragma once

#include "core/runtime/code/code.h"

/* The entry of a frame in `chain`; `callers` is the walk that has just returned that frame. These
 * two functions return NO_ID for lack of memory. */
FunctionId code_enter(Code *code, const Frame *frame, const FrameWalk *callers, const Chain *chain);

/* If `id` is a C metamethod that was called to get or set a named field, returns an entry for that
 * field; else `id`. */
FunctionId code_enter_property(Code *code, FunctionId id, const FrameWalk *callers);

/* Names this one function value. Other closures of its code keep their names. */
Status code_give_name(Code *code, Value function, Span name);
