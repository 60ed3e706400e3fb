/* What hosts do with coroutines behind Lua's back. */
#include <errno.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "../hosts/any_lua.h"

/* drive(coroutine) resumes it until it ends, and sleeps for the seconds that it yields. It calls
 * nothing on the calling thread meanwhile, so no hook fires there. */
static int drive(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    int results;
    while (lua_resume(coroutine, L, 0, &results) == LUA_YIELD) {
        struct timespec left = {0, (long)(lua_tonumber(coroutine, -1) * 1e9)};
        lua_pop(coroutine, 1);
        while (nanosleep(&left, &left) < 0 && errno == EINTR) {
        }
    }
    return 0;
}

static void *resume(void *coroutine) {
    int results;
    lua_resume(coroutine, NULL, 0, &results);
    return NULL;
}

/* Resumes the coroutine on a new OS thread, and waits for that. */
static int resume_elsewhere(lua_State *L) {
    pthread_t thread;
    pthread_create(&thread, NULL, resume, lua_tothread(L, 1));
    pthread_join(thread, NULL);
    return 0;
}

static void *allocate(void *ud, void *block, size_t old_size, size_t size) {
    (void)ud, (void)old_size;
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

/* Sets an allocator that does not call the one before it. */
static int replace_allocator(lua_State *L) {
    lua_setallocf(L, allocate, NULL);
    return 0;
}

int luaopen_scheduler(lua_State *L);

int luaopen_scheduler(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"drive", drive},
                                         {"resume_elsewhere", resume_elsewhere},
                                         {"replace_allocator", replace_allocator},
                                         {NULL, NULL}};
    luaL_newlib(L, FUNCTIONS);
    return 1;
}
