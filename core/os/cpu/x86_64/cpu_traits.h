/* See core/os/cpu.h. */
#pragma once

#include <stdint.h>

#ifdef _WIN64
enum { CALLEE_SAVED_REGISTERS = 8 };
#define SAVED_REGISTERS() ((const uintptr_t *)__builtin_dwarf_cfa() - 1 - CALLEE_SAVED_REGISTERS)
#else
enum { CALLEE_SAVED_REGISTERS = 6 };
#define SAVED_REGISTERS() ((const uintptr_t *)__builtin_frame_address(0) - CALLEE_SAVED_REGISTERS)
#endif

enum { GENERAL_REGISTERS = 15, SAVED_PAST_RETURN = 0, SHORTEST_INSTRUCTION = 1 };

static inline uintptr_t code_address(uintptr_t word) {
    return word;
}

static inline uintptr_t callers_anchor(const uintptr_t *slot) {
    return (uintptr_t)slot;
}

/* Some virtual machines lack the instruction, so the compiler would call a slow routine always. */
static inline uint32_t count_bits(uint64_t bits) {
    if (!__builtin_cpu_supports("popcnt"))
        return (uint32_t)__builtin_popcountll(bits);
    __asm__("popcnt %0, %0" : "+r"(bits) : : "cc");
    return (uint32_t)bits;
}

static inline uint64_t count_cycles(void) {
    return __builtin_ia32_rdtsc();
}
