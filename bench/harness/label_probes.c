/* Loops that use labels and zones from C, and the floor under those of Lua: functions that are
 * called in the same way, and do nothing. */
#include "core/vm/layout/lua_api.h"
#include "embed/lprof.h"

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
    lua_newtable(L);
    lua_pushcfunction(L, do_nothing);
    lua_setfield(L, -2, "close");
    lua_newtable(L);
    lua_pushcfunction(L, do_nothing);
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, -2);
}

/* These two take a number of pairs of uses. */
static int set_labels(lua_State *L) {
    for (lua_Integer left = luaL_checkinteger(L, 1); left > 0; left--) {
        lprof_set_label(L, "route", "/a");
        lprof_set_label(L, "route", "/b");
    }
    return 0;
}

static int pass_zones(lua_State *L) {
    for (lua_Integer left = luaL_checkinteger(L, 1); left > 0; left--) {
        lprof_zone_begin(L, "a");
        lprof_zone_end(L);
        lprof_zone_begin(L, "b");
        lprof_zone_end(L);
    }
    return 0;
}

int luaopen_label_probes(lua_State *L);

int luaopen_label_probes(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"label", do_nothing},
                                         {"set_labels", set_labels},
                                         {"pass_zones", pass_zones},
                                         {NULL, NULL}};
    luaL_newlib(L, FUNCTIONS);
    push_empty_zone(L);
    lua_pushcclosure(L, push_upvalue, 1);
    lua_setfield(L, -2, "zone");
    return 1;
}
