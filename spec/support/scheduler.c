/* What hosts do with coroutines behind Lua's back. */
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "../hosts/any_lua.h"

static void sleep_for(double seconds) {
    struct timespec left = {0, (long)(seconds * 1e9)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}

static int sleep_through_signals(lua_State *L) {
    sleep_for(luaL_checknumber(L, 1));
    return 0;
}

/* drive(coroutine) resumes it until it ends, and sleeps for the seconds that it yields. It calls
 * nothing on the calling thread meanwhile, so no hook fires there. */
static int drive(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    int results;
    while (lua_resume(coroutine, L, 0, &results) == LUA_YIELD) {
        sleep_for(lua_tonumber(coroutine, -1));
        lua_pop(coroutine, 1);
    }
    return 0;
}

/* in_states(seconds, source) runs the source in each of 40 new states, and sleeps. Then it calls
 * the function that each has returned, and returns the numbers that those give. */
static int in_states(lua_State *L) {
    enum { STATES = 40 };
    lua_State *states[STATES];
    for (int i = 0; i < STATES; i++) {
        states[i] = luaL_newstate();
        luaL_openlibs(states[i]);
        if (luaL_dostring(states[i], luaL_checkstring(L, 2)))
            return luaL_error(L, "%s", lua_tostring(states[i], -1));
    }
    sleep_for(luaL_checknumber(L, 1));
    luaL_checkstack(L, STATES, NULL);
    for (int i = 0; i < STATES; i++) {
        lua_pcall(states[i], 0, 1, 0);
        lua_pushnumber(L, lua_tonumber(states[i], -1));
        lua_close(states[i]);
    }
    return STATES;
}

static atomic_bool resumed;

static void *resume(void *coroutine) {
    int results;
    lua_resume(coroutine, NULL, 0, &results);
    resumed = true;
    return NULL;
}

/* Resumes the coroutine on a new OS thread. This one keeps busy meanwhile, so that its ticks go
 * on. */
static int resume_elsewhere(lua_State *L) {
    pthread_t thread;
    resumed = false;
    pthread_create(&thread, NULL, resume, lua_tothread(L, 1));
    while (!resumed) {
    }
    pthread_join(thread, NULL);
    return 0;
}

static lua_Alloc first_allocator;

/* Puts back the allocator that the state had when this module was loaded. */
static int restore_allocator(lua_State *L) {
    lua_setallocf(L, first_allocator, NULL);
    return 0;
}

static int interruptions;
static bool has_waited;

static void *allocate_after_waiting(void *data, void *block, size_t old_size, size_t size) {
    if (block && !size && !has_waited) {
        while (poll(NULL, 0, 30) < 0 && interruptions < 100)
            interruptions++;
        has_waited = true;
    }
    return first_allocator(data, block, old_size, size);
}

/* Makes the allocator wait as it next frees a block. It starts over after each interruption. */
static int wait_in_free(lua_State *L) {
    lua_setallocf(L, allocate_after_waiting, NULL);
    return 0;
}

/* Returns how often that wait was interrupted, or nothing until it is over. */
static int interruptions_in_free(lua_State *L) {
    lua_pushinteger(L, interruptions);
    return has_waited;
}

int luaopen_scheduler(lua_State *L);

int luaopen_scheduler(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"sleep", sleep_through_signals},
                                         {"drive", drive},
                                         {"in_states", in_states},
                                         {"resume_elsewhere", resume_elsewhere},
                                         {"restore_allocator", restore_allocator},
                                         {"wait_in_free", wait_in_free},
                                         {"interruptions_in_free", interruptions_in_free},
                                         {NULL, NULL}};
    first_allocator = lua_getallocf(L, NULL);
    luaL_newlib(L, FUNCTIONS);
    return 1;
}
