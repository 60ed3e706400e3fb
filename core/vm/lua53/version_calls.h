/* Calls that need more care in Lua 5.3, which has no to-be-closed values, and lets a finalizer's
 * error escape from the collector. */
#pragma once

#include "core/vm/layout/common.h"

static inline int collect_unprotected(lua_State *L) {
    return lua_gc(L, LUA_GCCOLLECT, 0);
}

/* A full collection that raises no error. Returns false if Lua refuses it. As in later versions, a
 * finalizer that fails does not stop the others, and no hook runs: the protected call would swallow
 * its error, such as that of Ctrl-C. Needs one free stack slot. */
static inline bool vm_collect_once(lua_State *L) {
    enum { MOST_FAILED_FINALIZERS = 100 };
    uint8_t *hooks_allowed = field_at(L, THREAD_HOOKS_ALLOWED);
    uint8_t were_allowed = *hooks_allowed;
    *hooks_allowed = false;
    int status = LUA_ERRGCMM;
    for (int tries = 0; status == LUA_ERRGCMM && tries < MOST_FAILED_FINALIZERS; tries++) {
        lua_pushcfunction(L, collect_unprotected);
        status = lua_pcall(L, 0, 1, 0);
        lua_pop(L, 1);
    }
    *hooks_allowed = were_allowed;
    return true;
}

/* Pushes the message handler of the innermost protected call, or nil. */
static inline void push_message_handler(lua_State *L) {
    size_t offset = read_word(L, THREAD_MESSAGE_HANDLER);
    lua_pushnil(L);
    if (offset) {
        Span handler = read_span(field_at(read_pointer(L, THREAD_STACK), offset), VALUE_SIZE);
        memcpy((char *)read_pointer(L, THREAD_TOP) - VALUE_SIZE, handler.bytes, handler.size);
    }
}

static inline int close_after_call(lua_State *L, int status, lua_KContext finish) {
    bool failed = status != LUA_OK && status != LUA_YIELD;
    lua_remove(L, 2);
    int results = failed ? 0 : ((lua_CFunction)finish)(L);
    lua_pop(L, luaL_callmeta(L, 1, "__close"));
    if (!failed)
        return results;
    /* The handler has seen this error already. Whoever catches it puts the field back. */
    memset(field_at(L, THREAD_MESSAGE_HANDLER), 0, sizeof(ptrdiff_t));
    return lua_error(L);
}

/* Calls the function at 2 with all that follows it, and then returns what `finish` does. The value
 * at 1 is closed in the end, after an error too. The caller's message handler runs where the error
 * is raised, so that the traceback is whole. */
static inline int vm_call_and_close(lua_State *L, lua_CFunction finish) {
    push_message_handler(L);
    lua_insert(L, 2);
    int status = lua_pcallk(L, lua_gettop(L) - 3, LUA_MULTRET, lua_isnil(L, 2) ? 0 : 2,
                            (lua_KContext)finish, close_after_call);
    return close_after_call(L, status, (lua_KContext)finish);
}
