/* A pass through a zone makes no garbage, because its object is made once and used again. There is
 * one for each name and level, so closing it twice cannot end a zone of another name, or an outer
 * one of the same. */
#include "lprof/zone_object.h"

#include "core/binding/options.h"
#include "core/runtime/recording/context_control.h"
#include "core/vm/definition.h"
#include "core/vm/heap_control.h"

/* The upvalues after the runtime's handle. KEPT has the objects by their numbers, and the cache's
 * strings by negative ones. A state has one such table, however often it loads the module. */
#define METATABLE lua_upvalueindex(2)
#define KEPT lua_upvalueindex(3)

static const char KEPT_KEY;

enum { CACHE_BITS = 9 };

/* Calls of Lua's API to look a name up would cost as much as the rest of a pass. */
typedef struct {
    const void *string;
    const void *object; /* for level 0 */
    StringId name;
} CachedName;

static CachedName *cache_slot(CachedName *cache, const void *string) {
    return &cache[(uintptr_t)string * 0x9E3779B97F4A7C15U >> (64 - CACHE_BITS)];
}

/* A table that has `close` itself is quicker to close than a userdata. With NO_ID for the name, it
 * ends nothing. */
static void push_object(lua_State *L, StringId name, uint32_t level) {
    lua_Integer number = name == NO_ID ? 0 : (lua_Integer)(1 + name * MOST_OPEN_ZONES + level);
    while (lua_rawgeti(L, KEPT, number) == LUA_TNIL) {
        lua_createtable(L, 0, 1);
        lua_getfield(L, METATABLE, "__close");
        lua_setfield(L, -2, "close");
        lua_pushvalue(L, METATABLE);
        lua_setmetatable(L, -2);
        /* A finalizer may have made one meanwhile, which the cache may hold. */
        if (lua_rawgeti(L, KEPT, number) == LUA_TNIL) {
            lua_pushvalue(L, -2);
            lua_rawseti(L, KEPT, number);
        }
        lua_pop(L, 3);
    }
}

static Value top_value(lua_State *L) {
    return vm_argument(L, vm_argument_count(L));
}

/* The cache goes by address, so the string is kept alive: no other can then get that address. */
static void cache_name(lua_State *L, StringId name) {
    const void *string = vm_argument(L, 1).pointer;
    push_object(L, name, 0);
    CachedName *cache =
        runtime_module(runtime_of_closure(L), MODULE_ZONES, sizeof(CachedName) << CACHE_BITS);
    if (cache) {
        CachedName *slot = cache_slot(cache, string);
        lua_pushvalue(L, 1);
        lua_rawseti(L, KEPT, -1 - (lua_Integer)(slot - cache));
        *slot = (CachedName){string, top_value(L).pointer, name};
    }
    lua_pop(L, 1);
}

/* Checks the name at 1, and gives its id. */
static StringId learn_name(lua_State *L) {
    Span text;
    luaL_checktype(L, 1, LUA_TSTRING);
    text.bytes = lua_tolstring(L, 1, &text.size);
    luaL_argcheck(L, text.size, 1, "the name is empty");
    luaL_argcheck(L, strlen(text.bytes) == text.size, 1, "the name contains zeros");
    StringId name = context_name_zone(runtime_of_closure(L), text);
    if (name != NO_ID && !zone_name_is_overflow(name) && text.size <= LONGEST_LABEL_TEXT)
        cache_name(L, name);
    return name;
}

/* NULL unless the first argument is a name in the cache. */
static inline const CachedName *cached_name(const Runtime *runtime, const lua_State *L) {
    Value name = vm_argument(L, 1);
    CachedName *cache = runtime->modules[MODULE_ZONES];
    const CachedName *slot = cache ? cache_slot(cache, name.pointer) : NULL;
    return slot && slot->string == name.pointer && vm_type(name) == LUA_TSTRING ? slot : NULL;
}

static bool has_site(const Context *context, uintptr_t site) {
    for (size_t depth = 0; depth < context->zones.count; depth++) {
        if (context->zones.items[depth].site == site)
            return true;
    }
    return false;
}

static bool result_starts_local(const lua_State *L) {
    FrameWalk walk = vm_walk_thread(L);
    Frame own;
    Frame caller;
    return vm_next_frame(&walk, &own) && vm_next_frame(&walk, &caller) && caller.proto &&
           vm_call_starts_local(caller.proto, caller.pc);
}

/* Pushes the object. Making it may run finalizers that use zones too, so the room is checked again
 * afterwards. */
static void begin_any_zone(lua_State *L, StringId name) {
    Runtime *runtime = runtime_of_closure(L);
    Context *context = name == NO_ID ? NULL : context_of(runtime, L);
    uintptr_t site = vm_call_site(L);
    if (context && has_site(context, site) && result_starts_local(L))
        context_end_lost_zone(runtime, context, name, site);
    uint32_t level = context ? context_make_room(runtime, context, name) : NO_ID;
    push_object(L, level == NO_ID ? NO_ID : name, level);
    if (level != NO_ID && (level = context_make_room(runtime, context, name)) != NO_ID)
        context_push_zone(runtime, context, (OpenZone){0, top_value(L).pointer, site, name, level});
}

/* The object is at 1, and the function's results follow it. */
static int finish_call(lua_State *L) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    return lua_gettop(L) - 1;
}

__attribute__((noinline)) static int begin_unusual_zone(lua_State *L) {
    bool calls = lua_gettop(L) > 1;
    const CachedName *cached = lua_gettop(L) ? cached_name(runtime_of_closure(L), L) : NULL;
    StringId name = cached ? cached->name : learn_name(L);
    if (calls)
        check_callable(L, 2);
    begin_any_zone(L, name);
    if (!calls)
        return 1;
    lua_replace(L, 1);
    return vm_call_and_close(L, finish_call);
}

static int begin_zone(lua_State *L) {
    Runtime *runtime = runtime_of_closure(L);
    const CachedName *cached = vm_argument_count(L) == 1 ? cached_name(runtime, L) : NULL;
    Context *context = context_of(runtime, L);
    if (!cached || !context || !context_has_room(context, cached->name))
        return begin_unusual_zone(L);
    vm_replace_argument(L, 1, vm_table_value(cached->object));
    context_push_zone(runtime, context,
                      (OpenZone){0, cached->object, vm_call_site(L), cached->name});
    return 1;
}

static int close_zone(lua_State *L) {
    if (!vm_argument_count(L) || vm_type(vm_argument(L, 1)) != LUA_TTABLE)
        return luaL_typeerror(L, 1, "lprof.zone");
    const void *object = vm_argument(L, 1).pointer;
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    for (size_t depth = context ? context->zones.count : 0; depth-- > 0;) {
        if (context->zones.items[depth].closer == object) {
            context_end_zones(runtime, context, depth, context_now(runtime, context));
            return 0;
        }
    }
    if (context)
        context_note_stray_end(runtime, context, object);
    return 0;
}

void zone_object_register(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"zone", begin_zone}, {NULL, NULL}};
    static const luaL_Reg METAMETHODS[] = {{"__close", close_zone}, {NULL, NULL}};
    void *handle = (void *)runtime_handle(L);
    lua_pushlightuserdata(L, handle);
    lua_createtable(L, 0, 2);
    lua_pushliteral(L, "lprof.zone");
    lua_setfield(L, -2, "__name");
    lua_pushlightuserdata(L, handle);
    runtime_set_functions(L, METAMETHODS, 1);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &KEPT_KEY) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &KEPT_KEY);
    }
    runtime_set_functions(L, FUNCTIONS, 3);
}
