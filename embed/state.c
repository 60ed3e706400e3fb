/* The functions of the C API that work on Lua values. */
#include "embed/state.h"

#include "core/binding/handle.h"
#include "core/runtime/recording/frame_boundary.h"
#include "core/vm/probe/identify.h"
#include "embed/errors.h"
#include "embed/lprof.h"
#include "lheap/module.h"
#include "lprof/module.h"
#include "lprof/sampler.h"

#include <errno.h>

typedef struct {
    lua_CFunction function;
    const void *context;
    bool opened;
} Call;

/* The function gets the context and then a value, or nil. */
static int open_and_call(lua_State *L) {
    Call *call = lua_touserdata(L, 1);
    runtime_open(L, open_and_call);
    call->opened = true;
    lua_pushlightuserdata(L, (void *)call->context);
    lua_replace(L, 1);
    return call->function ? call->function(L) : 0;
}

/* A suspended coroutine cannot make calls, so the main thread makes them for it. */
static lua_State *caller_for(lua_State *L) {
    if (lua_status(L) == LUA_OK)
        return L;
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main = lua_tothread(L, -1);
    lua_pop(L, 1);
    return main;
}

static Status call_protected(lua_State *L, lua_CFunction function, const void *context, int index) {
    enum { SLOTS = 3 };
    if (!L)
        return error_note_detail(EINVAL, "the state is NULL");
    if (vm_refusal())
        return error_note_detail(STATUS_UNKNOWN_LUA, vm_refusal());
    lua_State *caller = lua_checkstack(L, SLOTS) ? caller_for(L) : NULL;
    if (!caller || !lua_checkstack(caller, SLOTS))
        return error_note(ENOMEM, "cannot grow the Lua stack");
    Call call = {function, context};
    if (index)
        lua_pushvalue(L, index);
    else
        lua_pushnil(L);
    lua_xmove(L, caller, 1);
    lua_pushcfunction(caller, open_and_call);
    lua_pushlightuserdata(caller, &call);
    lua_rotate(caller, -SLOTS, -1);
    int outcome = lua_pcall(caller, 2, 0, 0);
    if (outcome == LUA_OK)
        return STATUS_OK;
    Status status = call.opened ? EINVAL : STATUS_UNKNOWN_LUA;
    const char *message = lua_type(caller, -1) == LUA_TSTRING ? lua_tostring(caller, -1) : NULL;
    status = error_note_detail(outcome == LUA_ERRMEM ? ENOMEM : status, message);
    lua_pop(caller, 1);
    return status;
}

Runtime *state_find_runtime(lua_State *L) {
    return L && !vm_refusal() && lua_checkstack(L, 1) ? runtime_find(L) : NULL;
}

Status state_runtime(lua_State *L, Runtime **runtime) {
    *runtime = state_find_runtime(L);
    if (*runtime)
        return STATUS_OK;
    Status status = call_protected(L, NULL, NULL, 0);
    *runtime = status ? NULL : state_find_runtime(L);
    return status;
}

static int open_libraries(lua_State *L) {
    luaL_requiref(L, "lprof", luaopen_lprof, false);
    luaL_requiref(L, "lheap", luaopen_lheap, false);
    luaL_requiref(L, "lalloc", luaopen_lalloc, false);
    return 0;
}

EXPORTED int lprof_openlibs(lua_State *L) {
    return call_protected(L, open_libraries, NULL, 0);
}

EXPORTED void lprof_frame(lua_State *L) {
    Runtime *runtime = state_find_runtime(L);
    if (runtime)
        frame_boundary_cross(runtime);
}

EXPORTED int lprof_attach_thread(lua_State *L) {
    Runtime *runtime;
    Status status = state_runtime(L, &runtime);
    return status ? status : error_note(sampler_follow(runtime), "cannot sample this thread");
}

static int set_external(lua_State *L) {
    const size_t *bytes = lua_touserdata(L, 1);
    lua_remove(L, 1);
    push_integer(L, (int64_t)*bytes);
    return lheap_external(L);
}

EXPORTED int lprof_set_external(lua_State *L, int index, size_t bytes) {
    return call_protected(L, set_external, &bytes, index);
}

static int set_name(lua_State *L) {
    lua_pushstring(L, lua_touserdata(L, 1));
    lua_remove(L, 1);
    if (lua_istable(L, 1))
        return lheap_name(L);
    if (!lua_isfunction(L, 1) || lua_isnil(L, 2))
        return luaL_error(L, "a function or a metatable, and a name, expected; got %s and %s",
                          luaL_typename(L, 1), luaL_typename(L, 2));
    return name_function(L) == 1 ? 0 : luaL_error(L, "not enough memory");
}

EXPORTED int lprof_set_name(lua_State *L, int index, const char *name) {
    return call_protected(L, set_name, name, index);
}

static int set_owner(lua_State *L) {
    const char *const *name_and_source = lua_touserdata(L, 1);
    lua_pushstring(L, name_and_source[0]);
    lua_replace(L, 1);
    lua_newtable(L);
    lua_insert(L, 2);
    lua_setfield(L, 2, "env");
    lua_pushstring(L, name_and_source[1]);
    lua_setfield(L, 2, "source");
    return declare_owner(L) == 1 ? 0 : luaL_error(L, "not enough memory");
}

EXPORTED int lprof_set_owner(lua_State *L, const char *name, const char *source, int env_index) {
    return call_protected(L, set_owner, (const char *[]){name, source}, env_index);
}
