#include "lalloc/module.h"

#include "core/binding/handle.h"
#include "lalloc/hook.h"

/* Lua allocates a call frame the first time that it reaches each depth. Recursing before the
 * recording starts keeps those allocations from being charged to the measured function. */
static int descend(lua_State *L) {
    enum { LARGEST_FRAME = 255 };
    lua_Integer levels = lua_tointeger(L, 1);
    if (levels && lua_checkstack(L, LARGEST_FRAME)) {
        lua_pushcfunction(L, descend);
        lua_pushinteger(L, levels - 1);
        lua_pcall(L, 1, 0, 0);
    }
    return 0;
}

Recording *start_tracking(lua_State *L, int index) {
    enum { PREPARED_LEVELS = 8 };
    Recording *recording = recording_object_push(L, index, FOR_ALLOCATIONS);
    if (!recording)
        return NULL;
    lua_pushcfunction(L, descend);
    lua_pushinteger(L, PREPARED_LEVELS);
    lua_call(L, 1, 0);
    return recording_object_started(L, "cannot hook the allocator",
                                    hook_start(runtime_find(L), recording));
}

static int start(lua_State *L) {
    return start_tracking(L, 1) ? 1 : 3;
}

static int run(lua_State *L) {
    return recording_object_run(L, start_tracking);
}

EXPORTED int luaopen_lalloc(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"start", start}, {"run", run}, {NULL, NULL}};
    runtime_hide(runtime_open(L, luaopen_lalloc), descend);
    recording_object_register(L);
    lua_newtable(L);
    runtime_set_functions(L, FUNCTIONS, 0);
    return 1;
}

EXPORTED int luaopen_lprof_lalloc(lua_State *L) {
    runtime_open(L, luaopen_lprof_lalloc);
    return luaopen_lalloc(L);
}
