#include "core/runtime/names/object_tags.h"

static const char KEYS[TAGGED_KIND_COUNT];

void object_tags_set(lua_State *L, TagKind kind, int object, int tag) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &KEYS[kind]) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_newtable(L);
        lua_pushliteral(L, "k");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &KEYS[kind]);
    }
    lua_pushvalue(L, object);
    lua_pushvalue(L, tag);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

Status object_tags_each(const lua_State *L, TagKind kind,
                        Status (*visit)(void *context, const void *object, Value tag),
                        void *context) {
    Value tags = vm_field_at_pointer(vm_registry(L), &KEYS[kind]);
    const void *table = vm_type(tags) == LUA_TTABLE ? tags.pointer : NULL;
    Status status = STATUS_OK;
    for (size_t i = 0; table && i < vm_node_count(table) && !status; i++) {
        Value tag = vm_node_value(table, i);
        if (vm_type(tag) != LUA_TNIL)
            status = visit(context, vm_node_key(table, i).pointer, tag);
    }
    return status;
}
