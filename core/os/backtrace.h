/* The native frames that a signal interrupted. Safe in a signal handler. */
#pragma once

#include "core/base/interrupt.h"
#include "core/base/map.h"
#include "core/os/unwind_rule.h"

enum { MAX_NATIVE_FRAMES = 1024 };

typedef struct {
    uintptr_t function;
    uintptr_t address; /* of the instruction that was interrupted, or that a call returns to */
} NativeFrame;

/* A zeroed one is empty. It remembers the rules that it has used. */
typedef struct {
    VEC(NativeFrame) frames; /* innermost first, without libc's start-up */
    bool complete;
    VEC(UnwindRule) rules;
    Map rule_ids;
} Backtrace;

/* Needs unwind_rules_open. */
void backtrace_take(Backtrace *trace, const void *signal_context, const Interrupt *interrupt);

void backtrace_free(Backtrace *trace);
