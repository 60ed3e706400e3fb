/* See core/os/cpu.h. A frame starts with its caller's frame pointer and its return address, and has
 * its other saved registers above those. */
#pragma once

#include <stdint.h>

enum {
    GENERAL_REGISTERS = 31,
    CALLEE_SAVED_REGISTERS = 11,
    SAVED_PAST_RETURN = 10,
    SHORTEST_INSTRUCTION = 4
};

#define SAVED_REGISTERS() ((const uintptr_t *)__builtin_frame_address(0))

/* Pointer authentication keeps its signature above the 48 bits that code addresses have. */
static inline uintptr_t code_address(uintptr_t word) {
    return word & (((uintptr_t)1 << 48) - 1);
}

__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
callers_anchor(const uintptr_t *slot) {
    return slot[-1];
}

static inline uint32_t count_bits(uint64_t bits) {
    return (uint32_t)__builtin_popcountll(bits);
}

/* The processor's own counter takes tens of nanoseconds a step, which would round a short zone. */
static inline uint64_t count_cycles(void) {
    return 0;
}
