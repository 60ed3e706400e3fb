#include "core/vm/probe/checks.h"

enum { RESULTS = 3 };

static bool finds_handler(lua_State *L) {
    size_t offset = read_word(L, THREAD_MESSAGE_HANDLER);
    return vm_value_at(field_at(read_pointer(L, THREAD_STACK), offset)).pointer ==
               (const void *)lua_error &&
           read_short(top_call(L), CALL_RESULT_COUNT) == RESULTS;
}

static int inspect_handler(lua_State *L) {
    scratch_check(L, finds_handler, "the message handler");
    return 0;
}

bool check_version(lua_State *L) {
    lua_pushcfunction(L, lua_error);
    lua_pushcfunction(L, inspect_handler);
    bool called = lua_pcall(L, 0, RESULTS, -2) == LUA_OK;
    lua_gc(L, LUA_GCRESTART, 0);
    bool runs = read_byte(global_of(L), GLOBAL_COLLECTOR_RUNS) == 1;
    lua_gc(L, LUA_GCSTOP, 0);
    return called && runs && !read_byte(global_of(L), GLOBAL_COLLECTOR_RUNS);
}
