#include "core/runtime/state/runtime.h"

#include "core/os/machine.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"
#include "core/os/thread.h"
#include "core/runtime/names/names.h"
#include "core/vm/collector.h"
#include "core/vm/probe/identify.h"

#include <errno.h>
#include <stdlib.h>

/* Shared by all copies of this library, so it must not change. */
#define MARK_LOG_KEY "lprof.marks"

static const char REGISTRY_KEY;

/* The userdata that ties a state to its runtime. The runtime itself lies outside the state's
 * memory, which a host may drop without closing the state. */
struct Anchor {
    Runtime *runtime;
    Runtime closed; /* replaces `runtime` for the finalizers that run after ours */
};

static void finish_activities(Runtime *runtime) {
    runtime->writing++;
    while (runtime->activities)
        runtime->activities->finish(runtime->activities);
    runtime->writing--;
}

bool runtime_state_exists(const Runtime *runtime) {
    int saved_errno = errno;
    bool exists = runtime->main &&
                  machine_probe(runtime->anchor, (uint32_t)(uintptr_t)runtime) == PROBE_EQUAL &&
                  vm_state_exists(runtime->main, machine_probe);
    errno = saved_errno;
    return exists;
}

static void abandon_state(Runtime *runtime) {
    runtime_enter(runtime);
    runtime->main = NULL;
    runtime_leave(runtime);
}

void runtime_check_state(Runtime *runtime) {
    if (!runtime_state_exists(runtime))
        abandon_state(runtime);
}

static void settle_names(void *context) {
    Runtime *runtime = context;
    names_settle(&runtime->code, runtime->main);
}

/* Naming reads the whole state, and at exit the host may have freed part of it. So faults are
 * caught then, and naming is done again without the state. */
void runtime_settle_names(Runtime *runtime, const lua_State *running) {
    if (runtime->exiting && !process_try(settle_names, runtime))
        runtime->main = NULL;
    if (!runtime->exiting || !runtime->main)
        names_settle(&runtime->code, runtime->main ? running : NULL);
}

void runtime_finish_at_exit(Runtime *runtime) {
    runtime_check_state(runtime);
    runtime->exiting = true;
    finish_activities(runtime);
}

/* Skips states that may be in use: other threads', and one whose guard is held because a signal
 * handler called exit. */
static void list_if_unfinished(Runtime *runtime, void *first) {
    if (runtime_is_on(runtime, thread_self()) && !runtime->busy && runtime->activities) {
        runtime->next_to_finish = *(Runtime **)first;
        *(Runtime **)first = runtime;
    }
}

/* os.exit ends the process without closing the state, but the output files must still be written.
 * Finishing may fork, so it cannot be done while the registry is locked. */
static void finish_at_exit(void) {
    Runtime *first = NULL;
    registry_each(list_if_unfinished, &first);
    for (; first; first = first->next_to_finish)
        runtime_finish_at_exit(first);
}

static void release_guard(Runtime *runtime, void *context) {
    (void)context;
    runtime->busy = false;
}

/* A thread that held a guard does not exist in the child. */
static void enter_forked_child(void) {
    registry_each(release_guard, NULL);
}

static void watch_process(void) {
    process_after_fork(AFTER_FORK_RUNTIMES, enter_forked_child);
    process_at_exit(finish_at_exit);
}

/* It is no longer in the registry, but a tick that found it earlier may be inside. */
static void free_runtime(Runtime *runtime) {
    runtime_enter(runtime);
    code_free(&runtime->code);
    owners_free(&runtime->owners);
    contexts_free(&runtime->contexts);
    for (Module module = 0; module < MODULE_COUNT; module++)
        free(runtime->modules[module]);
    free(runtime);
}

/* Finalizers run newest first, so this one runs before those of the libraries loaded earlier. */
static int close_runtime(lua_State *L) {
    Anchor *anchor = lua_touserdata(L, 1);
    Runtime *runtime = anchor->runtime;
    if (runtime->closed)
        return 0;
    finish_activities(runtime);
    allocator_chain_reclaim(L);
    registry_remove(runtime->registered_as, runtime);
    runtime_enter(runtime);
    anchor->closed.hook = runtime->hook;
    anchor->runtime = &anchor->closed;
    runtime_leave(runtime);
    free_runtime(runtime);
    return 0;
}

Runtime *const *runtime_handle(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    const Anchor *anchor = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return anchor ? &anchor->runtime : NULL;
}

static Runtime *assumed;

void runtime_assume(Runtime *runtime) {
    assumed = runtime;
}

Runtime *runtime_find(lua_State *L) {
    if (assumed)
        return assumed;
    Runtime *const *handle = runtime_handle(L);
    return handle ? *handle : NULL;
}

static MarkLog *find_mark_log(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, MARK_LOG_KEY) == LUA_TNIL) {
        lua_pop(L, 1);
        *(MarkLog *)lua_newuserdatauv(L, sizeof(MarkLog), 0) = (MarkLog){0};
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, MARK_LOG_KEY);
    }
    MarkLog *log = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return log;
}

static Status start_runtime(Anchor *anchor, MarkLog *mark_log) {
    Runtime *runtime = malloc(sizeof *runtime);
    if (!runtime)
        return ENOMEM;
    *runtime = (Runtime){anchor->closed.main, (uintptr_t)anchor->closed.main, anchor};
    Runtime *replaced = NULL;
    Status status = code_init(&runtime->code, mark_log);
    if (!status)
        status = registry_add(runtime->registered_as, runtime, &replaced);
    if (status) {
        free_runtime(runtime);
        return status;
    }
    anchor->runtime = runtime;
    if (replaced) {
        abandon_state(replaced);
        finish_activities(replaced);
        free_runtime(replaced);
    }
    return STATUS_OK;
}

static void add_runtime(lua_State *L) {
    static Once once = ONCE_INIT;
    static atomic_bool pinned;
    run_once(&once, watch_process);
    /* Outside pthread_once, to avoid a deadlock: this waits for the dynamic loader, which may be
     * running a host's constructor that calls us. */
    if (!atomic_exchange(&pinned, true))
        process_pin_library();
    /* A closing state would never run our finalizer. */
    bool closing = vm_closing(L);
    MarkLog *mark_log = find_mark_log(L);
    Anchor *anchor = lua_newuserdatauv(L, sizeof *anchor, 0);
    *anchor = (Anchor){&anchor->closed, {.main = vm_main_thread(L), .closed = true}};
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, close_runtime);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    if (!closing && start_runtime(anchor, mark_log)) {
        lua_pushnil(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
        luaL_error(L, "not enough memory");
    }
}

void runtime_hide(Runtime *runtime, lua_CFunction function) {
    runtime_enter(runtime);
    code_hide(&runtime->code, (const void *)function);
    runtime_leave(runtime);
}

Runtime *runtime_open(lua_State *L, lua_CFunction opener) {
    vm_open(L);
    if (!runtime_find(L))
        add_runtime(L);
    Runtime *runtime = runtime_find(L);
    runtime_hide(runtime, opener);
    runtime_hide(runtime, close_runtime);
    return runtime;
}

void runtime_set_functions(lua_State *L, const luaL_Reg *functions, int upvalues) {
    for (const luaL_Reg *each = functions; each->name; each++)
        runtime_hide(runtime_find(L), each->func);
    luaL_setfuncs(L, functions, upvalues);
}

void *runtime_module(Runtime *runtime, Module module, size_t size) {
    if (!runtime->modules[module] && !runtime->closed)
        runtime->modules[module] = calloc(1, size);
    return runtime->modules[module];
}

void runtime_add_activity(Runtime *runtime, Activity *activity) {
    runtime_claim(runtime);
    activity->next = runtime->activities;
    runtime->activities = activity;
}

void runtime_remove_activity(Runtime *runtime, Activity *activity) {
    Activity **link = &runtime->activities;
    while (*link != activity)
        link = &(*link)->next;
    *link = activity->next;
}

/* Spinning is enough: only another thread's signal handler or the metronome can hold the guard, and
 * only briefly. */
void runtime_enter(Runtime *runtime) {
    while (!runtime_try_enter(runtime))
        thread_yield();
}
