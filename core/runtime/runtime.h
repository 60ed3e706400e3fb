/* What the modules keep for one Lua state. It ends when the state closes or the process exits. */
#pragma once

#include "core/runtime/code.h"
#include "core/runtime/layer.h"
#include "core/runtime/owners.h"
#include "core/vm/hook.h"

#include <pthread.h>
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
    MODULE_COUNT,
} Module;

typedef struct Runtime Runtime;
struct Runtime {
    lua_State *main;
    bool closed;
    atomic_bool busy;
    Code code;
    Owners owners;
    Activity *activities;
    struct Recording *recordings; /* the running ones, newest first */
    Layer *counter;               /* adds to `allocated`, once laps are being marked */
    int64_t allocated;
    int64_t allocated_at_mark;
    uint64_t heap_bytes_at_mark;
    void *modules[MODULE_COUNT]; /* a malloc'd block for each, or NULL; freed at the end */
    pthread_t thread;            /* whose exit ends the activities */
    OneShot hook;
    void (*at_safe_point[MODULE_COUNT])(Runtime *runtime, lua_State *running,
                                        const lua_Debug *event);
    Runtime *next;
};

/* For luaopen_ functions: checks the interpreter and makes the state's runtime. `opener` is the
 * function that Lua has called. May raise. */
Runtime *runtime_open(lua_State *L, lua_CFunction opener);

/* Keeps one of our functions, and what it allocates, out of profiles. May raise. */
void runtime_hide(lua_State *L, Runtime *runtime, lua_CFunction function);

/* NULL before runtime_open. Allocates nothing. */
Runtime *runtime_find(lua_State *L);

/* luaL_setfuncs, for functions that profiles must not show. */
void runtime_set_functions(lua_State *L, const luaL_Reg *functions, int upvalues);

/* A module's block, zeroed at first. NULL for lack of memory, or once the runtime is closed. */
void *runtime_module(Runtime *runtime, Module module, size_t size);

/* The state is now the calling OS thread's. */
void runtime_claim(Runtime *runtime);

void runtime_add_activity(Runtime *runtime, Activity *activity);
void runtime_remove_activity(Runtime *runtime, Activity *activity);
void runtime_finish_activities(Runtime *runtime);

/* Guards `code` and the recordings. A signal handler may only try, and gives up if it fails.
 * Nothing that can raise a Lua error may run in between. */
static inline bool runtime_try_enter(Runtime *runtime) {
    return !atomic_exchange_explicit(&runtime->busy, true, memory_order_acquire);
}

void runtime_enter(Runtime *runtime);

static inline void runtime_leave(Runtime *runtime) {
    atomic_store_explicit(&runtime->busy, false, memory_order_release);
}
