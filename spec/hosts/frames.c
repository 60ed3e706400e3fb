/* A host whose loop waits in C, and resumes the script's coroutine once a frame.
 * usage: frames SCRIPT ARG...; the script returns the rate, the number of frames, the coroutine's
 * function, and one to call at the end */
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <time.h>

#include "any_lua.h"

int main(int count, char **arguments) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int failed = count < 2 || luaL_loadfile(L, arguments[1]);
    for (int i = 2; i < count; i++)
        lua_pushstring(L, arguments[i]);
    failed = failed || lua_pcall(L, count - 2, 4, 0);
    lua_State *coroutine = failed ? NULL : lua_newthread(L);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    if (!failed) {
        lua_pushvalue(L, 3);
        lua_xmove(L, coroutine, 1);
    }
    for (lua_Integer left = failed ? 0 : lua_tointeger(L, 2); left; left--) {
        lua_resume(coroutine, NULL, 0, &(int){0});
        due.tv_nsec += (long)(1e9 / lua_tonumber(L, 1));
        due = (struct timespec){due.tv_sec + due.tv_nsec / 1000000000, due.tv_nsec % 1000000000};
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR) {
        }
    }
    if (!failed) {
        lua_pushvalue(L, 4);
        failed = lua_pcall(L, 0, 0, 0);
    }
    if (failed)
        (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed;
}
