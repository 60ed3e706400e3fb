#include "core/runtime/runtime.h"

#include "core/vm/collector.h"
#include "core/vm/vm.h"

#include <sched.h>
#include <stdlib.h>

static const char REGISTRY_KEY;

/* os.exit ends the process without closing the state, and output files are still owed. */
static Runtime *open_runtimes;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_list(void) {
    pthread_mutex_lock(&list_lock);
}

static void unlock_list(void) {
    pthread_mutex_unlock(&list_lock);
}

void runtime_finish_activities(Runtime *runtime) {
    while (runtime->activities)
        runtime->activities->finish(runtime->activities);
}

/* Other threads' states may be running, and so may ours if a signal handler called exit. */
static Runtime *next_to_finish(void) {
    lock_list();
    Runtime *runtime = open_runtimes;
    while (runtime && !(pthread_equal(runtime->thread, pthread_self()) && !runtime->busy &&
                        runtime->activities))
        runtime = runtime->next;
    unlock_list();
    return runtime;
}

/* Without the lock, since finishing may fork. */
static void finish_at_exit(void) {
    for (Runtime *runtime; (runtime = next_to_finish());)
        runtime_finish_activities(runtime);
}

/* A thread that held a guard does not exist in the child. */
static void enter_forked_child(void) {
    for (Runtime *runtime = open_runtimes; runtime; runtime = runtime->next) {
        if (pthread_equal(runtime->thread, pthread_self()))
            runtime_leave(runtime);
    }
    unlock_list();
}

static void watch_process(void) {
    pthread_atfork(lock_list, unlock_list, enter_forked_child);
    (void)atexit(finish_at_exit);
}

/* Finalizers run newest first, so this one runs before the package library unloads us. */
static int close_runtime(lua_State *L) {
    Runtime *runtime = lua_touserdata(L, 1);
    if (runtime->closed)
        return 0;
    runtime_finish_activities(runtime);
    runtime->closed = true;
    lock_list();
    Runtime **link = &open_runtimes;
    while (*link != runtime)
        link = &(*link)->next;
    *link = runtime->next;
    unlock_list();
    code_free(&runtime->code);
    owners_free(&runtime->owners);
    for (Module module = 0; module < MODULE_COUNT; module++) {
        free(runtime->modules[module]);
        runtime->modules[module] = NULL;
    }
    return 0;
}

Runtime *runtime_find(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    Runtime *runtime = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return runtime;
}

static Runtime *push_runtime(lua_State *L) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    Runtime *runtime = lua_newuserdatauv(L, sizeof *runtime, 0);
    /* A closing state would never run our finalizer. */
    *runtime = (Runtime){.main = vm_main_thread(L), .closed = vm_closing(L)};
    if (runtime->closed)
        return runtime;
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, close_runtime);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lock_list();
    runtime->next = open_runtimes;
    open_runtimes = runtime;
    unlock_list();
    if (code_init(&runtime->code))
        luaL_error(L, "not enough memory");
    return runtime;
}

void runtime_hide(lua_State *L, Runtime *runtime, lua_CFunction function) {
    runtime_enter(runtime);
    Status status = runtime->closed ? STATUS_OK : code_hide(&runtime->code, function);
    runtime_leave(runtime);
    if (status)
        luaL_error(L, "not enough memory");
}

Runtime *runtime_open(lua_State *L, lua_CFunction opener) {
    vm_open(L);
    Runtime *runtime = runtime_find(L);
    if (!runtime) {
        runtime = push_runtime(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &REGISTRY_KEY);
    }
    runtime_hide(L, runtime, opener);
    return runtime;
}

void runtime_set_functions(lua_State *L, const luaL_Reg *functions, int upvalues) {
    for (const luaL_Reg *each = functions; each->name; each++)
        runtime_hide(L, runtime_find(L), each->func);
    luaL_setfuncs(L, functions, upvalues);
}

void *runtime_module(Runtime *runtime, Module module, size_t size) {
    if (!runtime->modules[module] && !runtime->closed)
        runtime->modules[module] = calloc(1, size);
    return runtime->modules[module];
}

void runtime_claim(Runtime *runtime) {
    if (pthread_equal(runtime->thread, pthread_self()))
        return;
    lock_list();
    runtime->thread = pthread_self();
    unlock_list();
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

/* Only a signal handler on another thread can be inside, and it is brief. */
void runtime_enter(Runtime *runtime) {
    while (!runtime_try_enter(runtime))
        sched_yield();
}
