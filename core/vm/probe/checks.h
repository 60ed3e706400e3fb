/* The parts of the check at load. Each makes something through Lua's public API, and compares what
 * the guarded walkers read with what the API and the allocator say. */
#pragma once

#include "core/vm/probe/guarded.h"

#include "core/vm/collector.h"
#include "core/vm/frames.h"

/* Each is a Check. They run in this order, and the first fills most of vm_measured. */
bool check_threads(lua_State *L);
bool check_values(lua_State *L);
bool check_strings(lua_State *L);
bool check_tables(lua_State *L);
bool check_userdata(lua_State *L);
bool check_instructions(lua_State *L);
bool check_prototypes(lua_State *L);
bool check_frames(lua_State *L);
bool check_stack_growth(lua_State *L);
bool check_collector(lua_State *L);
bool check_version(lua_State *L); /* in the version's folder */
bool check_heap(lua_State *L);

static inline Value top_value(const lua_State *L) {
    return vm_value_at(field_at(read_pointer(L, THREAD_TOP), -(size_t)VALUE_SIZE));
}

static inline const Proto *top_proto(const lua_State *L) {
    return vm_closure_proto(top_value(L).pointer);
}

/* The first instruction of that kind. If there is none, reading past the end fails the check. */
int find_operation(const Proto *proto, Operation op);

/* Pushes a stripped copy of the function on top. Fails if the host has taken binary chunks out. */
bool push_reloaded(lua_State *L, const char *mode);

static inline void push_finalized(lua_State *L, lua_CFunction finalizer) {
    lua_newtable(L);
    lua_newtable(L);
    lua_pushcfunction(L, finalizer);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
}

/* Makes a table and collects it, with lua_gc's `what`. Runs `check` as it is being freed. */
static inline bool check_when_freed(lua_State *L, int what, Check check) {
    enum { MOST_STEPS = 10000 };
    lua_newtable(L);
    scratch_watch(L, lua_topointer(L, -1), check);
    /* A sweep deals with the newest objects before it has a position, so a live one comes after. */
    lua_newtable(L);
    lua_replace(L, -2);
    for (int step = 0; scratch_is_watching() && step < MOST_STEPS; step++)
        lua_gc(L, what, NO_GC_ARGUMENT);
    return scratch_end_watch();
}
