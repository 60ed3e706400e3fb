#include "core/binding/results.h"

#include "core/binding/handle.h"

int push_failure(lua_State *L, const char *subject, Status status) {
    lua_pushnil(L);
    lua_pushfstring(L, "%s%s%s", subject ? subject : "", subject ? ": " : "",
                    status_message(status));
    lua_pushinteger(L, status_errno(status));
    return 3;
}

int push_outcome(lua_State *L, const char *subject, Status status) {
    if (status)
        return push_failure(L, subject, status);
    lua_pushboolean(L, true);
    return 1;
}

int push_rendered(lua_State *L, Producer produce, const void *document) {
    Vec *bytes = push_scratch(L);
    Status status = sink_run(produce, document, sink_to_vec, bytes);
    if (status)
        return push_failure(L, NULL, status);
    lua_pushlstring(L, bytes->items, bytes->count);
    return 1;
}

static void push_value(lua_State *L, const TapeEntry *entry, const char *bytes) {
    lua_Number unit = 1;
    for (int i = 0; i < entry->decimals; i++)
        unit *= 10;
    if (entry->kind == TAPE_OPEN)
        lua_newtable(L);
    else if (entry->kind == TAPE_STRING)
        lua_pushlstring(L, bytes, (size_t)entry->value);
    else if (entry->kind == TAPE_BOOLEAN)
        lua_pushboolean(L, (int)entry->value);
    else if (entry->decimals)
        lua_pushnumber(L, (lua_Number)entry->value / unit);
    else
        push_integer(L, entry->value);
}

/* Stores the value on top in the table below it. A table that has just opened stays on top too. */
static void store_value(lua_State *L, const TapeEntry *entry) {
    int table = lua_gettop(L) - 1;
    if (entry->kind == TAPE_OPEN)
        lua_pushvalue(L, -1);
    if (entry->key)
        lua_setfield(L, table, entry->key);
    else
        lua_rawseti(L, table, (lua_Integer)lua_rawlen(L, table) + 1);
}

int push_record(lua_State *L, RecordWriter write_record, const void *subject) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    Bytes *tape = (Bytes *)push_scratch(L);
    Status status = data_record_tape(write_record, subject, &tape->any);
    if (status)
        return push_failure(L, NULL, status);
    lua_newtable(L);
    /* The first entry opens this table, and the last closes it. */
    for (size_t at = sizeof(TapeEntry); at + sizeof(TapeEntry) < tape->count;) {
        TapeEntry entry;
        memcpy(&entry, tape->items + at, sizeof entry);
        at += sizeof entry;
        if (entry.kind == TAPE_CLOSE) {
            lua_pop(L, 1);
            continue;
        }
        push_value(L, &entry, tape->items + at);
        store_value(L, &entry);
        at += entry.kind == TAPE_STRING ? (size_t)entry.value : 0;
    }
    return 1;
}
