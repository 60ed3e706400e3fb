/* These make no garbage, unless a value is a float. Each function's first upvalue is the runtime's
 * handle. */
#include "lprof/label_functions.h"

#include "core/binding/options.h"
#include "core/runtime/recording/context_control.h"
#include "core/vm/heap_control.h"

#include <stdio.h>

enum { LONGEST_NUMBER = 64 };

/* The text that tostring would give. Only a float makes a Lua string. For nil, `bytes` is NULL. */
static Span value_text(lua_State *L, int index, const char *key, char scratch[LONGEST_NUMBER]) {
    Span text = {0};
    int type = lua_type(L, index);
    if (type == LUA_TSTRING) {
        text.bytes = lua_tolstring(L, index, &text.size);
    } else if (type == LUA_TBOOLEAN) {
        text = span_of(lua_toboolean(L, index) ? "true" : "false");
    } else if (lua_isinteger(L, index)) {
        (void)snprintf(scratch, LONGEST_NUMBER, "%lld", (long long)lua_tointeger(L, index));
        text = span_of(scratch);
    } else if (type == LUA_TNUMBER) {
        lua_pushvalue(L, index);
        (void)snprintf(scratch, LONGEST_NUMBER, "%s", lua_tostring(L, -1));
        lua_pop(L, 1);
        text = span_of(scratch);
    } else if (type > LUA_TNIL) {
        luaL_error(L, "the label '%s' needs a string, a number or a boolean, not a %s", key,
                   lua_typename(L, type));
    }
    return text;
}

static Span key_text(lua_State *L, int index) {
    Span key = {0};
    if (lua_type(L, index) != LUA_TSTRING)
        luaL_error(L, "a label's key must be a string, not %s", luaL_typename(L, index));
    key.bytes = lua_tolstring(L, index, &key.size);
    if (!label_key_is_valid(key))
        luaL_error(L, "a label's key must not be empty or start with '(': '%s'", key.bytes);
    return key;
}

/* Lack of memory loses the label rather than fail the program. */
__attribute__((noinline)) static int set_any_label(lua_State *L) {
    char scratch[LONGEST_NUMBER];
    Span key = key_text(L, 1);
    Span value = value_text(L, 2, key.bytes, scratch);
    Status status = context_set_label(runtime_of_closure(L), L, key, value);
    if (status == STATUS_TOO_MANY_LABELS)
        luaL_error(L, "cannot set the label '%s': %s", key.bytes, status_message(status));
    return 0;
}

/* The usual case reads its arguments in place, since each call of Lua's API would add a tenth to
 * its cost. A key that has a slot is known to be valid. */
static int label(lua_State *L) {
    if (vm_argument_count(L) != 2 || !vm_is_short_string(vm_argument(L, 1)))
        return set_any_label(L);
    Span value = {0};
    if (vm_is_short_string(vm_argument(L, 2)))
        value = vm_short_string(vm_argument(L, 2).pointer);
    else if (vm_type(vm_argument(L, 2)) != LUA_TNIL)
        return set_any_label(L);
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    Span key = vm_short_string(vm_argument(L, 1).pointer);
    return context && context_replace_label(runtime, context, key, value) ? 0 : set_any_label(L);
}

static int leave_scope(lua_State *L) {
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    if (context)
        context_leave_scope(runtime, context);
    return 0;
}

/* The scope is at 1, and the function's results follow it. */
static int finish_with(lua_State *L) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    return lua_gettop(L) - 1;
}

/* Raises for a bad key or value, before anything has changed. */
static void check_labels(lua_State *L) {
    char scratch[LONGEST_NUMBER];
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
        value_text(L, -1, key_text(L, -2).bytes, scratch);
}

static Status set_labels(lua_State *L, Runtime *runtime) {
    char scratch[LONGEST_NUMBER];
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
        Span key = key_text(L, -2);
        Status status = context_set_label(runtime, L, key, value_text(L, -1, key.bytes, scratch));
        if (status == STATUS_TOO_MANY_LABELS)
            return status;
    }
    return STATUS_OK;
}

/* Scopes nest strictly within a coroutine, so one closable object, the second upvalue, serves all
 * of them. Without memory for a scope, the function is still called. */
static int with(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    check_callable(L, 2);
    check_labels(L);
    Runtime *runtime = runtime_of_closure(L);
    Context *context = context_of(runtime, L);
    if (!context || !context_enter_scope(runtime, context)) {
        lua_pushnil(L);
        lua_replace(L, 1);
        return vm_call_and_close(L, finish_with);
    }
    Status status = set_labels(L, runtime);
    if (status) {
        leave_scope(L);
        return luaL_error(L, "cannot set the labels: %s", status_message(status));
    }
    lua_copy(L, lua_upvalueindex(2), 1);
    return vm_call_and_close(L, finish_with);
}

void label_functions_register(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"label", label}, {"with", with}, {NULL, NULL}};
    static const luaL_Reg METAMETHODS[] = {{"__close", leave_scope}, {NULL, NULL}};
    void *handle = (void *)runtime_handle(L);
    lua_pushlightuserdata(L, handle);
    lua_newuserdatauv(L, 0, 0);
    lua_createtable(L, 0, 1);
    lua_pushlightuserdata(L, handle);
    runtime_set_functions(L, METAMETHODS, 1);
    lua_setmetatable(L, -2);
    runtime_set_functions(L, FUNCTIONS, 2);
}
