/* What the benchmarks need from C: a clock, setenv, lua_resume, more states, a command's peak
 * memory, and a timer and a hook that only count. */
#include "core/os/linux/perf.h"
#include "core/vm/layout/lua_api.h"

#include <lauxlib.h>
#include <linux/perf_event.h>
#include <lua.h>
#include <lualib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Not lprof's signal, so that neither replaces the other's handler. */
#define TIMER_SIGNAL SIGVTALRM

static volatile sig_atomic_t events;
static PerfEvent perf;
static timer_t timer;

static void on_signal(int number) {
    (void)number;
    events++;
}

static void on_count(lua_State *L, lua_Debug *activation) {
    (void)L;
    (void)activation;
    events++;
}

/* Takes a period in nanoseconds, under a second. Prefers perf where lprof does. */
static int start_timer(lua_State *L) {
    long period = (long)luaL_checkinteger(L, 1);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(TIMER_SIGNAL, &action, NULL);
    events = 0;
    /* In step with the kernel's tick, the same periods would end in the kernel every time. */
    perf = perf_open(period - period / 100, TIMER_SIGNAL);
    if (perf.open) {
        ioctl(perf.descriptor, PERF_EVENT_IOC_ENABLE, 0);
    } else {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TIMER_SIGNAL};
        struct itimerspec setting = {{0, period}, {0, period}};
        if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
            timer_settime(timer, 0, &setting, NULL) != 0)
            return luaL_error(L, "cannot start a timer");
    }
    lua_pushstring(L, perf.open ? "perf" : "tick");
    return 1;
}

static int stop_timer(lua_State *L) {
    if (perf.open)
        perf_close(&perf, true);
    else
        timer_delete(timer);
    lua_pushinteger(L, events);
    return 1;
}

/* Takes a number of instructions. Coroutines made from now on inherit the hook. */
static int start_hook(lua_State *L) {
    events = 0;
    lua_sethook(L, on_count, LUA_MASKCOUNT, (int)luaL_checkinteger(L, 1));
    return 0;
}

static int stop_hook(lua_State *L) {
    lua_sethook(L, NULL, 0, 0);
    lua_pushinteger(L, events);
    return 1;
}

static int now(lua_State *L) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
    return 1;
}

/* Takes a list of coroutines, how many were resumed before and how many to resume; returns the sum.
 */
static int resume_next(lua_State *L) {
    lua_Integer done = luaL_checkinteger(L, 2);
    for (lua_Integer end = done + luaL_checkinteger(L, 3); done < end; done++) {
        lua_rawgeti(L, 1, done % (lua_Integer)lua_rawlen(L, 1) + 1);
        lua_State *coroutine = lua_tothread(L, -1);
        lua_pop(L, 1);
        int results;
        if (lua_resume(coroutine, L, 0, &results) != LUA_YIELD)
            return luaL_error(L, "a coroutine has ended");
    }
    lua_pushinteger(L, done);
    return 1;
}

static int close_state(lua_State *L) {
    lua_close(*(lua_State **)lua_touserdata(L, 1));
    return 0;
}

/* Returns a new state that has run some source. */
static int new_state(lua_State *L) {
    const char *source = luaL_checkstring(L, 1);
    lua_State **state = lua_newuserdatauv(L, sizeof(lua_State *), 0);
    *state = luaL_newstate();
    luaL_newmetatable(L, "probes.state");
    lua_pushcfunction(L, close_state);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    luaL_openlibs(*state);
    return luaL_dostring(*state, source) ? luaL_error(L, "%s", lua_tostring(*state, -1)) : 1;
}

/* Takes such a state and the name of one of its functions, and returns the number that this does.
 */
static int call_in_state(lua_State *L) {
    lua_State *state = *(lua_State **)luaL_checkudata(L, 1, "probes.state");
    lua_getglobal(state, luaL_checkstring(L, 2));
    if (lua_pcall(state, 0, 1, 0) != LUA_OK)
        return luaL_error(L, "%s", lua_tostring(state, -1));
    lua_pushnumber(L, lua_tonumber(state, -1));
    lua_pop(state, 1);
    return 1;
}

/* A nil value removes the variable. */
static int set_variable(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const char *value = luaL_optstring(L, 2, NULL);
    if ((value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        return luaL_error(L, "cannot set %s", name);
    return 0;
}

/* Runs a shell command, and returns its peak resident size in bytes. */
static int peak_of(lua_State *L) {
    const char *command = luaL_checkstring(L, 1);
    pid_t child = fork();
    if (!child)
        _exit(execl("/bin/sh", "sh", "-c", command, NULL));
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status)
        return luaL_error(L, "failed: %s", command);
    lua_pushinteger(L, (lua_Integer)usage.ru_maxrss * 1024);
    return 1;
}

int luaopen_probes(lua_State *L);

int luaopen_probes(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"start_timer", start_timer},
                                         {"stop_timer", stop_timer},
                                         {"start_hook", start_hook},
                                         {"stop_hook", stop_hook},
                                         {"now", now},
                                         {"resume_next", resume_next},
                                         {"new_state", new_state},
                                         {"call_in_state", call_in_state},
                                         {"setenv", set_variable},
                                         {"peak_of", peak_of},
                                         {NULL, NULL}};
    /* Where only ancestors may read a process, lprof attach needs this. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    luaL_newlib(L, FUNCTIONS);
    return 1;
}
