#include "core/vm/probe/verify.h"

#include "core/base/memory.h"
#include "core/vm/probe/checks.h"

static const struct {
    Check check;
    const char *what;
} CHECKS[] = {
    {check_threads, "fields of a thread"},
    {check_values, "tags of values"},
    {check_strings, "layout of a string"},
    {check_tables, "layout of a table"},
    {check_userdata, "layout of a userdata"},
    {check_instructions, "instruction set"},
    {check_prototypes, "fields of a prototype"},
    {check_frames, "fields of a call frame"},
    {check_stack_growth, "growth of a stack"},
    {check_collector, "state of the collector"},
    {check_version, "what is peculiar to this version"},
    {check_heap, "sizes and references of objects"},
};

static int run_check(lua_State *L) {
    size_t index = (size_t)lua_tointeger(L, 1);
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    scratch_check(L, CHECKS[index].check, CHECKS[index].what);
    return lua_gettop(L);
}

static bool call_check(lua_State *L, size_t index) {
    lua_pushcfunction(L, run_check);
    lua_pushinteger(L, (lua_Integer)index);
    return lua_pcall(L, 1, LUA_MULTRET, 0) == LUA_OK;
}

/* Returns how many checks pass. What they leave on the stack stays alive for the last one. */
static size_t try_layout(lua_State *L, const char **failure) {
    size_t passed = 0;
    for (*failure = NULL; passed < COUNT_OF(CHECKS) && !*failure; passed += !*failure) {
        bool ran = lua_checkstack(L, 2) && call_check(L, passed);
        *failure = scratch_take_failure();
        *failure = *failure || ran ? *failure : CHECKS[passed].what;
    }
    lua_settop(L, 0);
    vm_set_generational(L, false);
    lua_gc(L, LUA_GCCOLLECT, 0);
    return passed;
}

const char *verify_layout(lua_State *L) {
    const char *nearest_miss = NULL;
    size_t most_passed = 0;
    lua_gc(L, LUA_GCSTOP, 0);
    for (size_t nth = 0; facts_choose(nth); nth++) {
        const char *failure;
        size_t passed = try_layout(L, &failure);
        if (!failure)
            return NULL;
        if (!nearest_miss || passed > most_passed) {
            nearest_miss = failure;
            most_passed = passed;
        }
    }
    return nearest_miss;
}
