#include "core/runtime/notes.h"

static const char KEYS[NOTE_KIND_COUNT];

void notes_set(lua_State *L, NoteKind kind, int object, int note) {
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
    lua_pushvalue(L, note);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

Status notes_each(const lua_State *L, NoteKind kind,
                  Status (*visit)(void *context, const void *object, Value note), void *context) {
    Value notes = vm_field_at_pointer(vm_registry(L), &KEYS[kind]);
    const void *table = vm_type(notes) == LUA_TTABLE ? notes.pointer : NULL;
    Status status = STATUS_OK;
    for (size_t i = 0; table && i < vm_node_count(table) && !status; i++) {
        Value note = vm_node_value(table, i);
        if (vm_type(note) != LUA_TNIL)
            status = visit(context, vm_node_key(table, i).pointer, note);
    }
    return status;
}
