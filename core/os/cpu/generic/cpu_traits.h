/* See core/os/cpu.h. For a processor of which nothing is known. */
#pragma once

#include <stdint.h>

_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "lprof needs a little-endian processor with 64 bits");

enum { GENERAL_REGISTERS = 1, CALLEE_SAVED_REGISTERS = 1, SAVED_PAST_RETURN = 0 };

/* They may be on either side of the frame pointer. */
#define SAVED_REGISTERS() ((const uintptr_t *)__builtin_frame_address(0) - 16)

static inline uintptr_t code_address(uintptr_t word) {
    return word;
}

static inline uintptr_t callers_anchor(const uintptr_t *slot) {
    return (uintptr_t)slot;
}

static inline uint32_t count_bits(uint64_t bits) {
    return (uint32_t)__builtin_popcountll(bits);
}

static inline uint64_t count_cycles(void) {
    return 0;
}
