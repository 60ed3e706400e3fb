/* In Lua 5.4 and 5.5, these calls are as plain as they sound. lua53's file says what they do. */
#pragma once

#include "core/vm/layout/lua_api.h"

static inline bool vm_collect_once(lua_State *L) {
    return lua_gc(L, LUA_GCCOLLECT) >= 0;
}

static inline int finish_after_call(lua_State *L, int status, lua_KContext finish) {
    (void)status;
    return ((lua_CFunction)finish)(L);
}

static inline int vm_call_and_close(lua_State *L, lua_CFunction finish) {
    lua_toclose(L, 1);
    lua_callk(L, lua_gettop(L) - 2, LUA_MULTRET, (lua_KContext)finish, finish_after_call);
    return finish(L);
}
