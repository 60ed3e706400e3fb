/* What the modules keep for one Lua state. It ends when the state closes or the process exits. */
#pragma once

#include "core/os/thread.h"
#include "core/os/ticker.h"
#include "core/runtime/code/code.h"
#include "core/runtime/context/contexts.h"
#include "core/runtime/names/owners.h"
#include "core/runtime/state/allocator_chain.h"
#include "core/runtime/state/registry.h"
#include "core/vm/hook.h"

#include <stdatomic.h>

/* Something that must end before the state does. `finish` must take it off the list. */
typedef struct Activity Activity;
struct Activity {
    void (*finish)(Activity *activity);
    Activity *next;
};

typedef enum {
    MODULE_SAMPLER,
    MODULE_HEAP,
    MODULE_AUTO,
    MODULE_FOLLOWER,
    MODULE_HEAP_WATCH,
    MODULE_ZONES,
    MODULE_COUNT,
} Module;

typedef struct Anchor Anchor;

struct Runtime {
    lua_State *main;         /* NULL once the host has dropped the state without closing it */
    uintptr_t registered_as; /* the main thread's address, which is its key in the registry */
    const Anchor *anchor;
    bool closed;
    bool exiting;
    atomic_bool busy;
    atomic_bool tick_waits; /* a tick found the guard held, and must be resent */
    atomic_int writing;     /* nonzero while results are written; a signal handler must wait */
    Code code;
    Owners owners;
    Contexts contexts;
    Activity *activities;
    struct Recording *recordings; /* the running ones, newest first */
    AllocatorLink *counter;       /* adds to `allocated`, once host frames are being marked */
    int64_t allocated;
    int64_t allocated_at_boundary;
    uint64_t heap_bytes_at_boundary;
    void *modules[MODULE_COUNT]; /* a malloc'd block for each, or NULL; freed at the end */
    _Atomic(ThreadId) thread;    /* where the state runs; its exit ends the activities */
    OneShot hook;
    void (*at_safe_point[MODULE_COUNT])(Runtime *runtime, lua_State *running,
                                        const lua_Debug *event);
    /* Tells the sampler that the state runs again after a wait. Called without the guard. */
    void (*on_wake)(Runtime *runtime);
    atomic_bool wants_wake;
    void (*leave_follower)(Runtime *runtime); /* while `lprof exec` records the state */
    Runtime *next_to_finish;
};

/* For luaopen_ functions: checks the interpreter and makes the state's runtime. `opener` is the
 * function that Lua has called. May raise. */
Runtime *runtime_open(lua_State *L, lua_CFunction opener);

/* Keeps one of our functions, and what it allocates, out of profiles. */
void runtime_hide(Runtime *runtime, lua_CFunction function);

/* NULL before runtime_open. Allocates nothing. */
Runtime *runtime_find(lua_State *L);

/* For a forked child that reads one state: runtime_find gives this, without taking Lua's lock. */
void runtime_assume(Runtime *runtime);

/* Where the state keeps its runtime, which is replaced as the state closes. */
Runtime *const *runtime_handle(lua_State *L);

/* For a running C closure whose first upvalue is that handle, as a light userdata. */
static inline Runtime *runtime_of_closure(const lua_State *L) {
    return *(Runtime *const *)vm_own_upvalue(L).pointer;
}

/* Whether the state's memory is still there. Safe in a signal handler. */
bool runtime_state_exists(const Runtime *runtime);

/* names_settle, for a caller that holds the guard. */
void runtime_settle_names(Runtime *runtime, const lua_State *running);

/* For callers that were given no state: sets `main` to NULL unless it exists. */
void runtime_check_state(Runtime *runtime);

/* luaL_setfuncs, for functions that profiles must not show. */
void runtime_set_functions(lua_State *L, const luaL_Reg *functions, int upvalues);

/* A module's block, zeroed at first. NULL for lack of memory, or once the runtime is closed. */
void *runtime_module(Runtime *runtime, Module module, size_t size);

/* The state is now the calling OS thread's. */
static inline void runtime_claim(Runtime *runtime) {
    atomic_store_explicit(&runtime->thread, thread_self(), memory_order_release);
}

static inline bool runtime_is_on(const Runtime *runtime, ThreadId thread) {
    return runtime->thread == thread;
}

void runtime_add_activity(Runtime *runtime, Activity *activity);
void runtime_remove_activity(Runtime *runtime, Activity *activity);

/* The same for a process that is ending, whose state may be in any condition. */
void runtime_finish_at_exit(Runtime *runtime);

/* Takes the "guard", a spin lock on `code`, `contexts` and the recordings. A signal handler may
 * only try, and gives up if it fails. Nothing that can raise a Lua error may run while it is held.
 */
static inline bool runtime_try_enter(Runtime *runtime) {
    return !atomic_exchange_explicit(&runtime->busy, true, memory_order_acquire);
}

void runtime_enter(Runtime *runtime);

/* Releases the guard. A tick that found it held is resent now, while the stack is still the
 * same. */
static inline void runtime_leave(Runtime *runtime) {
    bool tick_waits = runtime->tick_waits && atomic_exchange(&runtime->tick_waits, false);
    atomic_store_explicit(&runtime->busy, false, memory_order_release);
    if (tick_waits)
        tickers_resend();
}
