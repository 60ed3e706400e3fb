/* The checks that Lua 5.4 and 5.5 share: the generational collector, and varargs. */
#pragma once

#include "core/vm/probe/checks.h"

static inline bool sweeps_by_steps(lua_State *L) {
    const void *position = read_pointer(global_of(L), GLOBAL_SWEEP_POSITION);
    return read_byte(global_of(L), GLOBAL_PHASE) == PHASE_SWEEP &&
           scratch_extent(read_pointer(position, 0)) &&
           vm_collecting(L) != vm_hides_collector_steps();
}

static inline bool sweeps_at_once(lua_State *L) {
    return vm_collecting(L);
}

/* No code of ours runs in the atomic phase, so all that can be checked is that it precedes the
 * sweep. */
static inline bool check_generations(lua_State *L) {
    bool holds = check_when_freed(L, LUA_GCCOLLECT, sweeps_by_steps) && !vm_collecting(L);
    vm_set_generational(L, true);
    holds =
        holds && !vm_collecting(L) && read_byte(global_of(L), GLOBAL_MODE) == MODE_GENERATIONAL &&
        read_byte(vm_registry(L).pointer, OBJECT_MARKS) & MARKS_AGE &&
        !(MARKS_AGE & MARKS_WHITES) && check_when_freed(L, LUA_GCCOLLECT, sweeps_at_once) &&
        check_when_freed(L, LUA_GCSTEP, sweeps_at_once) &&
        read_pointer(global_of(L), GLOBAL_SURVIVORS) == read_pointer(global_of(L), GLOBAL_OBJECTS);
    vm_set_generational(L, false);
    return holds && read_byte(global_of(L), GLOBAL_MODE) != MODE_GENERATIONAL &&
           PHASE_ATOMIC == PHASE_SWEEP - 1;
}

static inline bool check_vararg_flag(lua_State *L) {
    return luaL_loadstring(L, "return function() end") == LUA_OK &&
           read_byte(top_proto(L), PROTO_FLAGS) == PROTO_HIDES_VARARGS &&
           !read_byte(vm_proto_child(top_proto(L), 0), PROTO_FLAGS);
}
