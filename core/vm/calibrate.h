/* Facts about this build of the interpreter that only running it reveals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fails only for lack of memory. */
bool calibrate(void);

/* Whether a C function is one of the standard library's, outside `coroutine`. */
bool never_resumes(const void *c_function);

typedef struct {
    uintptr_t start;
    uintptr_t size;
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
