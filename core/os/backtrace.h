/* The native frames of a stopped thread. */
#pragma once

#include "core/base/map.h"
#include "core/base/status.h"
#include "core/os/interrupt.h"

enum { MAX_NATIVE_FRAMES = 1024 };

typedef struct {
    uintptr_t function;
    uintptr_t address; /* of the instruction that was interrupted, or that a call returns to */
} NativeFrame;

/* A zeroed one is empty. */
typedef struct {
    VEC(NativeFrame) frames; /* innermost first, without the system's start-up */
    bool complete;
    VEC(struct UnwindRule) rules; /* those that it has used, where the system needs any */
    Map rule_ids;
} Backtrace;

/* Loads the unwinder. */
Status backtraces_open(void);

/* These two are safe in a signal handler. The second needs backtraces_open. */
bool backtraces_are_open(void);
void backtrace_take(Backtrace *trace, const void *stop_context, const Interrupt *interrupt);

static inline void backtrace_free(Backtrace *trace) {
    VEC_FREE(&trace->frames);
    VEC_FREE(&trace->rules);
    map_free(&trace->rule_ids);
}
