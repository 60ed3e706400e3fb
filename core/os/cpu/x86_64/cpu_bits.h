/* Bit tricks that depend on the processor. */
#pragma once

#include <stdint.h>

/* Some virtual machines lack the instruction, so the compiler would call a slow routine always. */
static inline uint32_t count_bits(uint64_t bits) {
    if (!__builtin_cpu_supports("popcnt"))
        return (uint32_t)__builtin_popcountll(bits);
    __asm__("popcnt %0, %0" : "+r"(bits) : : "cc");
    return (uint32_t)bits;
}

/* A counter that rises at a steady rate on nearly all machines. */
static inline uint64_t count_cycles(void) {
    return __builtin_ia32_rdtsc();
}
