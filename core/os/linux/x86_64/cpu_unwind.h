/* libunwind's names for this processor. */
#pragma once

#define UNWIND_LIBRARY "libunwind-x86_64.so.8"

enum {
    UNWIND_INSTRUCTION = UNW_X86_64_RIP,
    UNWIND_STACK_POINTER = UNW_X86_64_RSP,
    UNWIND_FRAME_POINTER = UNW_X86_64_RBP,
    UNWIND_LINK = -1,
    INSTRUCTION_WORD = 8, /* how the words that it reads from a module are aligned */
};
