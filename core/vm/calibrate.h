/* Facts about this build of the interpreter that only running it reveals. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fails only for lack of memory. */
bool calibrate(void);

/* Whether `word` is the return address that a protected call or a resume leaves on the C stack. */
static inline bool is_protected_return(uintptr_t word) {
    extern uintptr_t protected_returns[4];
    return word == protected_returns[0] || word == protected_returns[1] ||
           word == protected_returns[2] || word == protected_returns[3];
}
