/* How to get from one native frame to its caller, as libunwind reads it from a module's tables. */
#pragma once

#include "core/os/modules.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { FROM_NOWHERE, FROM_STACK_POINTER, FROM_FRAME_POINTER, FROM_LINK } RuleBase;

/* A register plus an offset, or the word at that address. */
typedef struct {
    int32_t offset;
    uint8_t base; /* a RuleBase */
    bool load;
} Operand;

typedef struct UnwindRule {
    uintptr_t function;
    Operand stack_pointer; /* the caller's, as are the next two */
    Operand frame_pointer;
    Operand return_address; /* FROM_NOWHERE if it is just below the caller's stack pointer */
    bool outermost;
} UnwindRule;

/* Needs backtraces_open, and is safe in a signal handler. Fails, rather than wait, while another
 * thread is in here. Code without unwind tables gets a rule that ends the backtrace. */
bool unwind_rule_at(uintptr_t address, const NativeModule *module, UnwindRule *rule);
