/* The library that `lprof exec` preloads. It stands in front of the functions by which a program
 * makes, enters and closes Lua states.
 *
 * It knows no version of Lua, so it passes every argument on as a word. */
#include "agent/preload/agents.h"
#include "core/base/memory.h"
#include "core/base/scratch_mark.h"
#include "core/os/system.h"

#include <dlfcn.h>
#include <errno.h>

#define CALLER __builtin_return_address(0)

typedef struct lua_State lua_State;

INTERPOSED lua_State *luaL_newstate(void);
INTERPOSED lua_State *lua_newstate(void *allocator, void *ud, void *seed);
INTERPOSED void lua_close(lua_State *L);
INTERPOSED void *lua_callk(lua_State *L, void *a, void *b, void *c, void *d);
INTERPOSED void *lua_pcallk(lua_State *L, void *a, void *b, void *c, void *d, void *e);
INTERPOSED void *lua_resume(lua_State *L, void *a, void *b, void *c);
INTERPOSED const char *__asan_default_options(void); /* NOLINT: the sanitizer chose the name */

/* Lua's luaL_newstate may itself call lua_newstate through us. */
static THREAD_LOCAL bool is_making_a_state;

static lua_State *make_state(const LuaLibrary *lua, LuaFunction which, void *allocator, void *ud,
                             void *seed) {
    bool is_the_programs = !is_making_a_state && ud != SCRATCH_MARK;
    if (!lua || !lua->functions[which])
        return NULL;
    is_making_a_state |= is_the_programs;
    int saved_errno = errno;
    /* The agent comes first, so that the supervisor knows of it by the time it sees the state. */
    const Agent *agent = is_the_programs ? agent_load(lua) : NULL;
    errno = saved_errno;
    lua_State *L = lua->functions[which](allocator, ud, seed, NULL, NULL, NULL);
    saved_errno = errno;
    if (L)
        library_note_state(L, lua);
    if (L && agent)
        agent->state_made(L);
    else if (L && is_the_programs)
        agents_state_missed();
    is_making_a_state &= !is_the_programs;
    errno = saved_errno;
    return L;
}

lua_State *luaL_newstate(void) {
    return make_state(library_for_new_state(CALLER), AUXILIARY_NEW_STATE, NULL, NULL, NULL);
}

lua_State *lua_newstate(void *allocator, void *ud, void *seed) {
    return make_state(library_for_new_state(CALLER), NEW_STATE, allocator, ud, seed);
}

void lua_close(lua_State *L) {
    const LuaLibrary *lua = library_of(L, CALLER);
    const Agent *agent = agent_if_loaded(lua);
    if (agent)
        agent->state_closing(L);
    library_note_state(L, NULL);
    lua->functions[CLOSE](L, NULL, NULL, NULL, NULL, NULL);
}

static WordFunction enter(const void *caller, LuaFunction which, lua_State *L) {
    const LuaLibrary *lua = library_of(L, caller);
    const Agent *agent = agent_if_loaded(lua);
    if (agent)
        agent->state_entered(L);
    return lua->functions[which];
}

void *lua_callk(lua_State *L, void *a, void *b, void *c, void *d) {
    return enter(CALLER, CALL, L)(L, a, b, c, d, NULL);
}

void *lua_pcallk(lua_State *L, void *a, void *b, void *c, void *d, void *e) {
    return enter(CALLER, PROTECTED_CALL, L)(L, a, b, c, d, e);
}

void *lua_resume(lua_State *L, void *a, void *b, void *c) {
    return enter(CALLER, RESUME, L)(L, a, b, c, NULL, NULL);
}

INTERPOSED int dlclose(void *handle) {
    return libraries_close(handle);
}

/* A program that is built with AddressSanitizer would refuse to start behind another library. */
const char *__asan_default_options(void) { /* NOLINT: the sanitizer chose the name */
    return "verify_asan_link_order=0";
}
