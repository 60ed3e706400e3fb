/* What the garbage collector is doing. Safe in a signal handler. */
#pragma once

#include "core/os/interrupt.h"
#include "core/vm/objects.h"

/* Whether the state shows that it is marking or sweeping now. A finalizer is neither. */
static inline bool vm_collecting(const lua_State *thread) {
    return collector_shows_work(global_of(thread));
}

/* Before 5.4.3 nothing in the state shows an incremental step. Only unwinding the C stack can. */
static inline bool vm_hides_collector_steps(void) {
    return !GLOBAL_IN_STEP;
}

/* Whether the C stack has a trace of some state's collector, possibly from an earlier call. */
bool vm_collector_on_stack(const Interrupt *interrupt);

/* Whether the collector has interrupted one of the thread's frames to run a finalizer. */
bool vm_is_finalizing(const lua_State *thread);

/* Whether lua_close is running the last finalizers. */
bool vm_closing(const lua_State *thread);
