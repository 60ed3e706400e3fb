/* How to get from one native frame to its caller, as libunwind reads it from a module's tables. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { FROM_NOWHERE, FROM_STACK_POINTER, FROM_FRAME_POINTER } RuleBase;

/* A register plus an offset, or the word at that address. */
typedef struct {
    int32_t offset;
    uint8_t base; /* a RuleBase */
    bool load;
} Operand;

typedef struct {
    uintptr_t function;
    Operand stack_pointer; /* the caller's, as are the next two */
    Operand frame_pointer;
    Operand return_address; /* FROM_NOWHERE if it is just below the caller's stack pointer */
    bool outermost;
} UnwindRule;

/* A loaded executable or library. */
typedef struct {
    uintptr_t start;
    uintptr_t end;
    const uint8_t *unwind_index;
    const char *path; /* empty for the executable */
} NativeModule;

/* Loads libunwind. unwind_rule_at may not be used before it has succeeded. */
Status unwind_rules_open(void);

/* The rest is safe in a signal handler. */
bool unwind_rules_are_open(void);

bool native_module_at(uintptr_t address, NativeModule *module);

/* Fails, rather than wait, while another thread is in here. Code without unwind tables gets a rule
 * that ends the backtrace. */
bool unwind_rule_at(uintptr_t address, const NativeModule *module, UnwindRule *rule);
