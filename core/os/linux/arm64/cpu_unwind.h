/* libunwind's names for this processor. */
#pragma once

#define UNWIND_LIBRARY "libunwind-aarch64.so.8"

enum {
    UNWIND_INSTRUCTION = UNW_AARCH64_PC,
    UNWIND_STACK_POINTER = UNW_AARCH64_SP,
    UNWIND_FRAME_POINTER = UNW_AARCH64_X29,
    UNWIND_LINK = UNW_AARCH64_X30,
    INSTRUCTION_WORD = 4, /* how the words that it reads from a module are aligned */
};
