#include "core/vm/lua54/shared_checks.h"

enum { LENGTH = 99 };

static void *free_nothing(void *ud, void *block, size_t old_size, size_t size) {
    (void)ud, (void)block, (void)old_size, (void)size;
    return NULL;
}

/* The bytes lie in a userdata, since the walkers may read only the scratch state's memory. */
static bool check_external_string(lua_State *L, lua_Alloc release) {
    char *bytes = memset(lua_newuserdatauv(L, LENGTH + 1, 0), 0, LENGTH + 1);
    lua_pushexternalstring(L, bytes, LENGTH, release, NULL);
    const void *string = top_value(L).pointer;
    const lua_Alloc *allocator = string_allocator(string);
    return vm_string(string).bytes == bytes && vm_string(string).size == LENGTH &&
           string_size(string).counted == scratch_extent(string) &&
           string_size(string).external == (release ? LENGTH + 1 : 0) &&
           (allocator ? read_word(allocator, 0) : 0) == (uintptr_t)release;
}

static bool check_fixed_chunk(lua_State *L) {
    return luaL_loadstring(L, "") == LUA_OK &&
           (!push_reloaded(L, "B") || proto_code_size(top_proto(L)).code == 0);
}

static bool check_global_declaration(lua_State *L) {
    return luaL_loadstring(L, "global name = true") == LUA_OK &&
           find_operation(top_proto(L), OP_CHECK_UNDEFINED) > 0;
}

static bool check_vararg_table(lua_State *L) {
    return luaL_loadstring(L, "return function(...all) return all end") == LUA_OK &&
           read_byte(vm_proto_child(top_proto(L), 0), PROTO_FLAGS) == PROTO_HAS_VARARG_TABLE;
}

/* What these leave on the stack is part of the heap that is checked later. */
bool check_version(lua_State *L) {
    return check_generations(L) && check_vararg_flag(L) && check_vararg_table(L) &&
           check_global_declaration(L) && check_external_string(L, free_nothing) &&
           check_external_string(L, NULL) && check_fixed_chunk(L);
}
