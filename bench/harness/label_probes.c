/* The floor under labels and zones: functions that Lua calls in the same way, and that do nothing.
 */
#include "core/vm/layout/lua_api.h"

#include <lauxlib.h>
#include <lua.h>

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static int push_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    return 1;
}

static void push_empty_zone(lua_State *L) {
    lua_newuserdatauv(L, 0, 0);
    lua_newtable(L);
    lua_pushcfunction(L, do_nothing);
    lua_setfield(L, -2, "__close");
    lua_newtable(L);
    lua_pushcfunction(L, do_nothing);
    lua_setfield(L, -2, "close");
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
}

int luaopen_label_probes(lua_State *L);

int luaopen_label_probes(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"label", do_nothing}, {NULL, NULL}};
    luaL_newlib(L, FUNCTIONS);
    push_empty_zone(L);
    lua_pushcclosure(L, push_upvalue, 1);
    lua_setfield(L, -2, "zone");
    return 1;
}
