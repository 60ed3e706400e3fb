/* A host that, like a game engine, resumes coroutines from its own loop.
 *
 * The script returns a function to run as a coroutine, and one to call at the end with the CPU
 * seconds spent inside and outside Lua. The state is closed afterwards. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <time.h>

#include "any_lua.h"

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int fail(lua_State *L) {
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    return 1;
}

int main(int count, char **arguments) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (count != 2 || luaL_dofile(L, arguments[1]) != LUA_OK)
        return fail(L);
    lua_State *entity = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, entity, 1);
    double inside = 0;
    double start = cpu_time();
    for (int status = LUA_YIELD, results; status == LUA_YIELD;) {
        double before = cpu_time();
        status = lua_resume(entity, NULL, 0, &results);
        if (status > LUA_YIELD)
            return fail(entity);
        inside += cpu_time() - before;
        for (double end = cpu_time() + 0.1; cpu_time() < end;) {
            for (volatile int i = 0; i < 50000; i++) {
            }
        }
    }
    lua_pushvalue(L, 2);
    lua_pushnumber(L, inside);
    lua_pushnumber(L, cpu_time() - start - inside);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK)
        return fail(L);
    lua_close(L);
    return 0;
}
