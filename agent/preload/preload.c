/* The library that `lprof exec` preloads. It stands in front of the functions by which a program
 * makes, enters and closes Lua states, and those that end a process without its exit handlers.
 *
 * It knows no version of Lua, so it passes every argument on as a word. */
#include "agent/preload/libraries.h"
#include "core/base/memory.h"
#include "core/base/scratch_mark.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))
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
    lua_State *L = lua->functions[which](allocator, ud, seed, NULL, NULL, NULL);
    int saved_errno = errno;
    const Agent *agent = L && is_the_programs ? agent_load(lua) : NULL;
    if (agent)
        agent->state_made(L);
    is_making_a_state &= !is_the_programs;
    errno = saved_errno;
    return L;
}

lua_State *luaL_newstate(void) {
    return make_state(library_used_by(CALLER), AUXILIARY_NEW_STATE, NULL, NULL, NULL);
}

lua_State *lua_newstate(void *allocator, void *ud, void *seed) {
    return make_state(library_used_by(CALLER), NEW_STATE, allocator, ud, seed);
}

void lua_close(lua_State *L) {
    const LuaLibrary *lua = library_used_by(CALLER);
    const Agent *agent = agent_if_loaded(lua);
    if (agent)
        agent->state_closing(L);
    lua->functions[CLOSE](L, NULL, NULL, NULL, NULL, NULL);
}

static WordFunction enter(const void *caller, LuaFunction which, lua_State *L) {
    const LuaLibrary *lua = library_used_by(caller);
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

/* A child of vfork may not call dlsym, so these are looked up at load. */
static struct {
    void (*exit)(int);
    int (*execve)(const char *, char *const *, char *const *);
    int (*execvpe)(const char *, char *const *, char *const *);
} next;

__attribute__((constructor)) static void find_next_functions(void) {
    next.exit = dlsym(RTLD_NEXT, "_exit");
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
}

INTERPOSED void _exit(int status) {
    agents_before_leaving();
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

INTERPOSED void _Exit(int status) {
    _exit(status);
}

static int replace_program(bool searches, const char *file, char *const *words,
                           char *const *variables) {
    if (!next.execve)
        find_next_functions();
    agents_before_leaving();
    int result = (searches ? next.execvpe : next.execve)(file, words, variables);
    int saved_errno = errno;
    agents_after_failing_to_leave();
    errno = saved_errno;
    return result;
}

INTERPOSED int execve(const char *path, char *const argv[], char *const envp[]) {
    return replace_program(false, path, argv, envp);
}

INTERPOSED int execv(const char *path, char *const argv[]) {
    return replace_program(false, path, argv, environ);
}

INTERPOSED int execvp(const char *file, char *const argv[]) {
    return replace_program(true, file, argv, environ);
}

/* A program that is built with AddressSanitizer would refuse to start behind another library. */
const char *__asan_default_options(void) { /* NOLINT: the sanitizer chose the name */
    return "verify_asan_link_order=0";
}
