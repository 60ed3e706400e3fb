/* A pass through a zone makes no garbage, because its object is made once and used again. There is
 * one for each name and level, so closing it twice cannot end a zone of another name, or an outer
 * one of the same. */
#include "lprof/zone_object.h"

#include "core/binding/options.h"
#include "core/runtime/recording/context_control.h"
#include "core/vm/heap_control.h"

/* The upvalues after the runtime's handle. The table has the objects by their names and by their
 * numbers. */
#define OBJECTS lua_upvalueindex(2)
#define METATABLE lua_upvalueindex(3)

typedef struct {
    StringId name; /* NO_ID for an object that ends nothing */
} ZoneObject;

static void push_object(lua_State *L, StringId name, uint32_t level) {
    lua_Integer number = name == NO_ID ? 0 : 1 + (lua_Integer)name * MOST_OPEN_ZONES + level;
    if (lua_rawgeti(L, OBJECTS, number) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    *(ZoneObject *)lua_newuserdatauv(L, sizeof(ZoneObject), 0) = (ZoneObject){name};
    lua_pushvalue(L, METATABLE);
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_rawseti(L, OBJECTS, number);
}

/* Checks the name at 1, and gives its id. Names past the limit are not remembered. */
static StringId learn_name(lua_State *L) {
    Span text;
    luaL_checktype(L, 1, LUA_TSTRING);
    text.bytes = lua_tolstring(L, 1, &text.size);
    luaL_argcheck(L, text.size, 1, "the name is empty");
    luaL_argcheck(L, strlen(text.bytes) == text.size, 1, "the name contains zeros");
    Runtime *runtime = runtime_of_closure(L);
    StringId name = context_name_zone(runtime, text);
    if (name != NO_ID && span_equal(pool_get(&runtime->contexts.zone_names, name), text)) {
        lua_pushvalue(L, 1);
        push_object(L, name, 0);
        lua_rawset(L, OBJECTS);
    }
    return name;
}

static Value top_value(lua_State *L) {
    return vm_argument(L, vm_argument_count(L));
}

/* Pushes the object. Making it may run finalizers that use zones too, so the room is checked again
 * afterwards. */
static void begin_any_zone(lua_State *L, StringId name) {
    Runtime *runtime = runtime_of_closure(L);
    Context *context = name == NO_ID ? NULL : context_of(runtime, L);
    uintptr_t site = vm_call_site(L);
    uint32_t level = context ? context_make_room(runtime, context, name, site) : NO_ID;
    push_object(L, level == NO_ID ? NO_ID : name, level);
    if (level != NO_ID && (level = context_make_room(runtime, context, name, site)) != NO_ID)
        context_push_zone(runtime, context, (OpenZone){0, top_value(L).pointer, site, name, level});
}

/* The object is at 1, and the function's results follow it. */
static int finish_call(lua_State *L) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    return lua_gettop(L) - 1;
}

__attribute__((noinline)) static int begin_unusual_zone(lua_State *L) {
    bool calls = lua_gettop(L) > 1 && !lua_isnil(L, 2);
    StringId name = learn_name(L);
    if (calls)
        check_callable(L, 2);
    begin_any_zone(L, name);
    if (!calls)
        return 1;
    lua_replace(L, 1);
    return vm_call_and_close(L, finish_call);
}

static int begin_zone(lua_State *L) {
    if (vm_argument_count(L) != 1 || vm_type(vm_argument(L, 1)) != LUA_TSTRING)
        return begin_unusual_zone(L);
    lua_pushvalue(L, 1);
    lua_rawget(L, OBJECTS);
    const ZoneObject *object = lua_touserdata(L, 2);
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    if (!object || !context || !context_has_room(context, object->name)) {
        lua_settop(L, 1);
        return begin_unusual_zone(L);
    }
    context_push_zone(runtime, context,
                      (OpenZone){0, vm_argument(L, 2).pointer, vm_call_site(L), object->name});
    return 1;
}

static int close_zone(lua_State *L) {
    if (!vm_argument_count(L) || vm_type(vm_argument(L, 1)) != LUA_TUSERDATA)
        return luaL_typeerror(L, 1, "lprof.zone");
    const void *object = vm_argument(L, 1).pointer;
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    for (size_t depth = context ? context->zones.count : 0; depth-- > 0;) {
        if (context->zones.items[depth].closer == object) {
            context_end_zones(runtime, context, depth, context_now(runtime, context));
            break;
        }
    }
    return 0;
}

static void push_metatable(lua_State *L, void *handle) {
    static const luaL_Reg METHODS[] = {{"close", close_zone}, {NULL, NULL}};
    lua_createtable(L, 0, 3);
    lua_pushliteral(L, "lprof.zone");
    lua_setfield(L, -2, "__name");
    lua_createtable(L, 0, 1);
    lua_pushlightuserdata(L, handle);
    runtime_set_functions(L, METHODS, 1);
    lua_getfield(L, -1, "close");
    lua_setfield(L, -3, "__close");
    lua_setfield(L, -2, "__index");
}

void zone_object_register(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"zone", begin_zone}, {NULL, NULL}};
    void *handle = (void *)runtime_handle(L);
    lua_pushlightuserdata(L, handle);
    lua_newtable(L);
    push_metatable(L, handle);
    runtime_set_functions(L, FUNCTIONS, 3);
}
