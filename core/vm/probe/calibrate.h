/* Facts about this build of the interpreter that only running it reveals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fails only for lack of memory. */
bool calibrate(void);

/* False if the interpreter lacks unwind tables, without which its native code cannot be found. */
bool calibration_is_whole(void);

/* Whether a native return address is where the interpreter calls a C function or a continuation. */
bool returns_from_c_function(uintptr_t address);

/* Whether a native address is in the loops that drive the incremental collector. */
bool is_collector_code(uintptr_t address);

/* Whether it is there, or in lua_gc. */
bool leads_to_collector(uintptr_t address);

typedef struct {
    uintptr_t start;
    uintptr_t size;
    uintptr_t to_buffer; /* in bytes, from the return address that it leaves on the stack */
} CodeRange;

/* The interpreter's functions that hold an error jump buffer. There is one, unless the compiler
 * inlined it, as it may when Lua is built as C++. */
extern CodeRange protected_callers[3];

/* Whether `word` is a return address that a protected call or a resume leaves on the C stack. */
static inline bool is_protected_return(uintptr_t word) {
    return word - protected_callers[0].start < protected_callers[0].size ||
           word - protected_callers[1].start < protected_callers[1].size ||
           word - protected_callers[2].start < protected_callers[2].size;
}
