/* A host that uses the C API, in C or C++, in a state without io, debug or package. It prints
 * folded stacks with native frames, and exits with the line of the first promise that is broken. */
#include <lprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
#include <lua.hpp>
#define IN_PHYSICS(name) physics::name
#else
#include <lauxlib.h>
#include <lualib.h>
#define IN_PHYSICS(name) name
#endif

#include "any_lua.h"

#define EXPECT(condition) expect(condition, __LINE__)
#define KEPT __attribute__((noinline))

static void expect(int holds, int line) {
    if (!holds) {
        (void)fprintf(stderr, "broken at line %d\n", line);
        exit(1);
    }
}

static volatile int work;

#ifdef __cplusplus
namespace physics {
#endif
KEPT static void integrate(double seconds) {
    for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;) {
        for (int i = 0; i < 50000; i++)
            work = i;
    }
}
#ifdef __cplusplus
}
#endif

/* The last store keeps each of these from ending in a jump. */
KEPT static void visit_bodies(lua_State *L) {
    lua_call(L, 0, 0);
    work = 1;
}

static int each_body(lua_State *L) {
    visit_bodies(L);
    return work = 0;
}

static int step(lua_State *L) {
    IN_PHYSICS(integrate)(lua_tonumber(L, 1));
    return work = 0;
}

KEPT static void render_scene(void) {
    IN_PHYSICS(integrate)(0.1);
    work = 2;
}

KEPT static void update_entity(lua_State *entity) {
    int results;
    EXPECT(lua_resume(entity, NULL, 0, &results) == LUA_YIELD);
    work = 3;
}

static const char SCRIPT[] =
    "function think() for i = 1, 4e6 do local _ = {} end end\n"
    "function collide() step(0.1) think() end\n"
    "function nested() each_body(collide) end\n"
    "function entity()\n"
    "  while true do pcall(function() coroutine.yield() coroutine.wrap(nested)() end) end\n"
    "end\n";

static int to_stream(void *stream, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, (FILE *)stream) != size;
}

static int refuse(void *ud, const void *bytes, size_t size) {
    return (void)ud, (void)bytes, (int)size;
}

static int cancel(void *ud, size_t done, size_t total) {
    return (void)ud, (void)done, (int)total;
}

static void check_misuse(lua_State *L, lua_State *suspended) {
    lprof_Recording *recording;
    lprof_Result *result;
    struct {
        lprof_CpuOptions known;
        size_t future;
    } newer;
    memset(&newer, 0, sizeof newer);
    newer.known.size = sizeof newer;
    EXPECT(lprof_start_cpu(L, &newer.known, &recording) == 0 && lprof_stop(recording, NULL) == 0);
    newer.future = 1;
    EXPECT(lprof_start_cpu(L, &newer.known, &recording) != 0 && !recording);
    newer.known.size = sizeof newer.known;
    newer.known.interval = -1;
    EXPECT(strstr(lprof_strerror(lprof_start_cpu(L, &newer.known, &recording)), "option") != NULL);
    lprof_HeapOptions heap;
    memset(&heap, 0, sizeof heap);
    heap.progress = cancel;
    EXPECT(lprof_snapshot(L, &heap, &result) != 0 && !result);
    lua_pushinteger(L, 1);
    EXPECT(lprof_set_external(L, -1, 1) != 0 && lprof_set_owner(L, "", "x", 0) != 0);
    lua_pop(L, 1);
    lua_newuserdatauv(suspended, 1, 0);
    EXPECT(lprof_set_external(suspended, -1, 4 << 20) == 0 &&
           lprof_snapshot(suspended, NULL, &result) == 0);
    EXPECT(lprof_write(result, "pprof", to_stream, stdout) != 0 &&
           lprof_write(result, "json", refuse, NULL) != 0);
    EXPECT(lprof_write(result, "text", to_stream, stderr) == 0);
    lprof_free(result);
    EXPECT(lprof_strerror(-9999) != NULL);
}

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(L, LUA_COLIBNAME, luaopen_coroutine, 1);
    lua_register(L, "each_body", each_body);
    lua_register(L, "step", step);
    EXPECT(lprof_openlibs(L) == 0 && lua_gettop(L) == 2 && luaL_dostring(L, SCRIPT) == LUA_OK);
    lua_State *entity = lua_newthread(L);
    lua_getglobal(entity, "entity");
    update_entity(entity);

    lprof_CpuOptions options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.native = 1;
    lprof_Recording *recording;
    EXPECT(lprof_start_cpu(L, &options, &recording) == 0);
    update_entity(entity);
    render_scene();
    int top = lua_gettop(L);
    check_misuse(L, entity);
    EXPECT(lua_gettop(L) == top);
    lua_close(L);

    lprof_Result *profile;
    EXPECT(lprof_stop(recording, &profile) == 0 &&
           lprof_write(profile, "folded", to_stream, stdout) == 0);
    lprof_free(profile);
    return 0;
}
