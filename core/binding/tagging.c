#include "core/binding/tagging.h"

void object_tags_set(lua_State *L, TagKind kind, int object, int tag) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, OBJECT_TAG_KEYS[kind]) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_newtable(L);
        lua_pushliteral(L, "k");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, OBJECT_TAG_KEYS[kind]);
    }
    lua_pushvalue(L, object);
    lua_pushvalue(L, tag);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}
