#include "lprof/module.h"

#include "core/binding/profile_object.h"
#include "core/binding/tagging.h"
#include "core/runtime/code/code_entry.h"
#include "core/runtime/recording/frame_boundary.h"
#include "core/runtime/recording/pruning.h"
#include "lprof/label_functions.h"
#include "lprof/sampler.h"
#include "lprof/zone_object.h"

Recording *start_sampling(lua_State *L, int index) {
    Recording *recording = recording_object_push(L, index, FOR_TIME);
    if (!recording)
        return NULL;
    Status status = sampler_start(runtime_find(L), recording);
    return recording_object_started(L, "cannot start sampling", status);
}

static int start(lua_State *L) {
    return start_sampling(L, 1) ? 1 : 3;
}

static int run(lua_State *L) {
    return recording_object_run(L, start_sampling);
}

static int frame(lua_State *L) {
    frame_boundary_cross(runtime_of_closure(L));
    return 0;
}

int name_function(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    luaL_checktype(L, 2, LUA_TSTRING);
    Span name;
    name.bytes = lua_tolstring(L, 2, &name.size);
    luaL_argcheck(L, name.size, 2, "the name is empty");
    Value function = vm_argument(L, 1);
    Runtime *runtime = runtime_find(L);
    runtime_enter(runtime);
    Status status = runtime->closed ? STATUS_OK : code_give_name(&runtime->code, function, name);
    if (!runtime->recordings)
        pruning_drop_unused_code(runtime);
    runtime_leave(runtime);
    return push_outcome(L, NULL, status);
}

int declare_owner(lua_State *L) {
    Span name;
    name.bytes = luaL_checklstring(L, 1, &name.size);
    luaL_argcheck(L, name.size && !span_is(name, SHARED_OWNER), 1,
                  "an owner needs a name of its own");
    luaL_checktype(L, 2, LUA_TTABLE);
    Options options = options_open(L, 2, (const char *[]){"source", "env", NULL});
    Span prefix = option_string(options, "source");
    bool has_source = !lua_isnil(L, -1);
    int type = options_push(options, "env");
    if (type != LUA_TNIL && type != LUA_TTABLE)
        options_reject(L, "env", "a table");
    luaL_argcheck(L, has_source || type == LUA_TTABLE, 2, "option 'source' or 'env' expected");
    if (type == LUA_TTABLE)
        object_tags_set(L, TAGGED_OWNER, lua_gettop(L), 1);
    Runtime *runtime = runtime_find(L);
    return push_outcome(L, NULL,
                        has_source && !runtime->closed ? owners_add(&runtime->owners, name, prefix)
                                                       : STATUS_OK);
}

static int attach_thread(lua_State *L) {
    return push_outcome(L, "cannot sample this thread", sampler_follow(runtime_find(L)));
}

EXPORTED int luaopen_lprof(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"start", start},
                                         {"run", run},
                                         {"load", profile_object_load},
                                         {"compare", profile_object_compare},
                                         {"frame", frame},
                                         {"owner", declare_owner},
                                         {"name", name_function},
                                         {"attach_thread", attach_thread},
                                         {NULL, NULL}};
    runtime_open(L, luaopen_lprof);
    recording_object_register(L);
    lua_newtable(L);
    lua_pushlightuserdata(L, (void *)runtime_handle(L));
    runtime_set_functions(L, FUNCTIONS, 1);
    label_functions_register(L);
    zone_object_register(L);
    set_string(L, "_VERSION", span_of(LPROF_VERSION));
    return 1;
}

EXPORTED int luaopen_lprof_sampler(lua_State *L) {
    runtime_open(L, luaopen_lprof_sampler);
    return luaopen_lprof(L);
}
