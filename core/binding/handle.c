#include "core/binding/handle.h"

#include "core/runtime/state/runtime.h"

/* What a C function holds until it returns. After an error, the collector frees it. */
typedef struct {
    Vec vec;
    Handle held;
} Scratch;

static const HandleType SCRATCH = {"lprof.scratch"};

/* Metatables are kept under their types' addresses. Under a name, another copy of this library in
 * the same state would share them. */
static void set_metatable(lua_State *L, const HandleType *type) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_setmetatable(L, -2);
}

void *handle_test(lua_State *L, int index, const HandleType *type) {
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index))
        return NULL;
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    bool matches = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return matches ? lua_touserdata(L, index) : NULL;
}

void *handle_at(lua_State *L, int index, const HandleType *type) {
    void *handle = handle_test(L, index, type);
    if (!handle)
        luaL_typeerror(L, index, type->name);
    return handle;
}

void handle_close(Handle *handle) {
    void *object = handle->object;
    handle->object = NULL;
    if (object)
        handle->type->release(object);
}

/* The type is the upvalue. */
static int close_handle(lua_State *L) {
    handle_close(handle_at(L, 1, lua_touserdata(L, lua_upvalueindex(1))));
    return 0;
}

static void free_scratch(Scratch *scratch) {
    vec_free(&scratch->vec);
    handle_close(&scratch->held);
}

static int finalize_scratch(lua_State *L) {
    free_scratch(handle_at(L, 1, &SCRATCH));
    return 0;
}

int free_scratches(lua_State *L, int results) {
    int below_results = lua_checkstack(L, 2) ? lua_gettop(L) - results : 0;
    for (int index = 1; index <= below_results; index++) {
        Scratch *scratch = handle_test(L, index, &SCRATCH);
        if (scratch)
            free_scratch(scratch);
    }
    return results;
}

/* The method is the upvalue, and runs in this frame so that its errors name it. */
static int call_method(lua_State *L) {
    return free_scratches(L, lua_tocfunction(L, lua_upvalueindex(1))(L));
}

/* `close` does what a to-be-closed variable would, which Lua 5.3 lacks. */
static void set_methods(lua_State *L, const HandleType *type) {
    lua_newtable(L);
    for (const luaL_Reg *method = type->methods; method->name; method++) {
        lua_pushcfunction(L, method->func);
        runtime_set_functions(L, (luaL_Reg[]){{method->name, call_method}, {NULL, NULL}}, 1);
    }
    lua_getfield(L, -2, "__close");
    lua_setfield(L, -2, "close");
    lua_setfield(L, -2, "__index");
}

static void push_metatable(lua_State *L, const HandleType *type, lua_CFunction finalize) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, type) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, type);
    }
    set_string(L, "__name", span_of(type->name));
    const luaL_Reg finalizers[] = {{"__gc", finalize}, {"__close", finalize}, {NULL, NULL}};
    lua_pushlightuserdata(L, (void *)type);
    runtime_set_functions(L, finalizers, 1);
}

void handle_register(lua_State *L, const HandleType *type) {
    push_metatable(L, &SCRATCH, finalize_scratch);
    push_metatable(L, type, close_handle);
    if (type->metamethods)
        runtime_set_functions(L, type->metamethods, 0);
    set_methods(L, type);
    lua_pop(L, 2);
}

Handle *handle_push(lua_State *L, const HandleType *type) {
    Handle *handle = lua_newuserdatauv(L, sizeof *handle, 1);
    *handle = (Handle){.type = type};
    set_metatable(L, type);
    return handle;
}

void *handle_check(lua_State *L, int index, const HandleType *type) {
    Handle *handle = handle_at(L, index, type);
    if (!handle->object)
        luaL_error(L, "attempt to use a closed %s",
                   span_after_last(span_of(type->name), ".").bytes);
    return handle->object;
}

void *handle_hold(lua_State *L, int index, const HandleType *type) {
    index = lua_absindex(L, index);
    Scratch *scratch = (Scratch *)push_scratch(L);
    scratch->held = (Handle){type, type->retain(handle_check(L, index, type))};
    return scratch->held.object;
}

void handle_weigh(lua_State *L, size_t bytes) {
    enum { NOTABLE = 1024 };
    if (bytes >= NOTABLE && lua_gc(L, LUA_GCISRUNNING, 0) == 1)
        vm_step_collector(L, bytes);
}

Vec *push_scratch(lua_State *L) {
    Scratch *scratch = lua_newuserdatauv(L, sizeof *scratch, 0);
    *scratch = (Scratch){0};
    set_metatable(L, &SCRATCH);
    return &scratch->vec;
}

void push_integer(lua_State *L, int64_t value) {
    if ((lua_Integer)value == value)
        lua_pushinteger(L, (lua_Integer)value);
    else
        lua_pushnumber(L, (lua_Number)value);
}

void set_string(lua_State *L, const char *key, Span value) {
    lua_pushlstring(L, value.bytes, value.size);
    lua_setfield(L, -2, key);
}

void set_integer(lua_State *L, const char *key, int64_t value) {
    push_integer(L, value);
    lua_setfield(L, -2, key);
}

void set_seconds(lua_State *L, const char *key, int64_t nanoseconds) {
    lua_pushnumber(L, (lua_Number)nanoseconds / (lua_Number)NS_PER_SECOND);
    lua_setfield(L, -2, key);
}

void set_amount(lua_State *L, const char *key, Unit unit, int64_t amount) {
    (unit == UNIT_NANOSECONDS ? set_seconds : set_integer)(L, key, amount);
}
