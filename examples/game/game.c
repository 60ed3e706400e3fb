/* A small headless game, with one frame spike and one leak to find. docs/embedding.md finds both.
 * usage: game MODS_DIRECTORY; prints an overlay, and writes frames.lprof, before.lprof and
 * after.lprof */
#include "overlay.h"
#include "pool.h"

#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

/* Lua 5.4's spelling, for the other versions. */
#if LUA_VERSION_NUM == 503
#define LUA_GNAME "_G"
#define lua_newuserdatauv(L, size, values) lua_newuserdata(L, size)
#define lua_resume(L, from, arguments, results) (*(results) = 0, (lua_resume)(L, from, arguments))
#elif LUA_VERSION_NUM == 505
#define lua_newstate(allocate, ud) (lua_newstate)(allocate, ud, 0)
#endif

/* An inlined function would count as its caller in the profile. */
#if defined(__GNUC__)
#define NOT_INLINED __attribute__((noinline))
#else
#define NOT_INLINED
#endif

enum { FRAMES = 10000, MAX_ENTITIES = 64, MAX_TIMERS = 256, PARTICLES = 2000 };

typedef struct {
    int callback; /* a luaL_ref */
    long due;
    const char *mod;
} Timer;

typedef struct {
    lua_State *coroutine;
    const char *mod;
} Entity;

static struct {
    long frame;
    const char *mod; /* the one that is running */
    Entity entities[MAX_ENTITIES];
    int entity_count;
    Timer timers[MAX_TIMERS];
    float heights[PARTICLES];
} game;

static void check(int code) {
    if (code) {
        (void)fprintf(stderr, "profiler: %s\n", lprof_last_error());
        exit(1);
    }
}

static void check_lua(lua_State *L, int status) {
    if (status > LUA_YIELD) {
        (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(1);
    }
}

/* spawn(behaviour): runs it as a coroutine, a turn each frame. */
static int spawn(lua_State *L) {
    luaL_argcheck(L, game.entity_count < MAX_ENTITIES, 1, "too many entities");
    lua_State *coroutine = lua_newthread(L);
    game.entities[game.entity_count++] = (Entity){coroutine, game.mod};
    luaL_ref(L, LUA_REGISTRYINDEX);
    lua_xmove(L, coroutine, 1);
    return 0;
}

/* after(frames, callback): returns a timer. */
static int after(lua_State *L) {
    int slot = 0;
    while (slot < MAX_TIMERS && game.timers[slot].due)
        slot++;
    luaL_argcheck(L, slot < MAX_TIMERS, 1, "too many timers");
    long due = game.frame + (long)luaL_checkinteger(L, 1);
    game.timers[slot] = (Timer){luaL_ref(L, LUA_REGISTRYINDEX), due, game.mod};
    lua_pushinteger(L, slot);
    return 1;
}

static int cancel(lua_State *L) {
    game.timers[luaL_checkinteger(L, 1) & (MAX_TIMERS - 1)].due = 0;
    return 0;
}

/* texture(side): stands for pixels that a graphics card would hold. */
static int texture(lua_State *L) {
    size_t side = (size_t)luaL_checkinteger(L, 1);
    lua_newuserdatauv(L, sizeof(int), 0);
    luaL_newmetatable(L, "Texture");
    lua_setmetatable(L, -2);
    check(lprof_set_external(L, -1, side * side * 4));
    return 1;
}

static void load_mod(lua_State *L, const char *directory, const char *name) {
    static const luaL_Reg ENGINE[] = {
        {"spawn", spawn}, {"after", after}, {"cancel", cancel}, {"texture", texture}, {NULL, NULL}};
    const char *path = lua_pushfstring(L, "%s/%s.lua", directory, name);
    check_lua(L, luaL_loadfile(L, path));
    lua_newtable(L);
    luaL_newlib(L, ENGINE);
    /* Mods may mark zones of their own, but get none of the rest of lprof. */
    luaL_requiref(L, "lprof", luaopen_lprof, 0);
    lua_getfield(L, -1, "zone");
    lua_setfield(L, -3, "zone");
    lua_pop(L, 1);
    lua_setfield(L, -2, "engine");
    luaL_newmetatable(L, "Sandbox");
    lua_pushglobaltable(L);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    check(lprof_set_owner(L, name, path, -1));
    lua_setupvalue(L, -2, 1);
    game.mod = name;
    check_lua(L, lua_pcall(L, 0, 0, 0));
    lua_pop(L, 1);
}

NOT_INLINED static void run_entities(lua_State *L) {
    for (int i = 0, results; i < game.entity_count; i++) {
        lua_State *coroutine = game.entities[i].coroutine;
        game.mod = game.entities[i].mod;
        /* The zone is the resumer's, so it does not count the time between turns. */
        lprof_zone_begin(L, game.mod);
        lua_pushinteger(coroutine, game.frame);
        check_lua(coroutine, lua_resume(coroutine, L, 1, &results));
        lprof_zone_end(L);
    }
}

NOT_INLINED static void run_timers(lua_State *L) {
    for (Timer *timer = game.timers; timer < game.timers + MAX_TIMERS; timer++) {
        if (timer->due != game.frame)
            continue;
        timer->due = 0;
        lua_rawgeti(L, LUA_REGISTRYINDEX, timer->callback);
        luaL_unref(L, LUA_REGISTRYINDEX, timer->callback);
        game.mod = timer->mod;
        lprof_zone_begin(L, game.mod);
        check_lua(L, lua_pcall(L, 0, 0, 0));
        lprof_zone_end(L);
    }
}

NOT_INLINED static void move_particles(void) {
    for (int step = 0; step < 10; step++) {
        for (int i = 1; i < PARTICLES; i++)
            game.heights[i] = game.heights[i - 1] * 0.5F + (float)step;
    }
}

static void save(lprof_Result *result, const char *path) {
    check(lprof_save(result, path));
    lprof_free(result);
}

static void save_snapshot(lua_State *L, const char *path) {
    lprof_Result *snapshot;
    check(lprof_snapshot(L, NULL, &snapshot));
    save(snapshot, path);
}

int main(int count, char **arguments) {
    Pool pool = {0};
    lua_State *L = lua_newstate(pool_allocate, &pool);
    luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(L, LUA_COLIBNAME, luaopen_coroutine, 1);
    luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
    lua_settop(L, 0);
    load_mod(L, count > 1 ? arguments[1] : "mods", "weather");
    load_mod(L, count > 1 ? arguments[1] : "mods", "villagers");

    check(lprof_start_alloc(L, NULL, NULL));
    save_snapshot(L, "before.lprof");
    lprof_CpuOptions options = {
        .size = sizeof options, .title = "game", .native = 1, .slow_frames = 0.008};
    lprof_Recording *recording;
    if (lprof_start_cpu(L, &options, &recording)) {
        /* Not every system has native frames. */
        options.native = 0;
        check(lprof_start_cpu(L, &options, &recording));
    }
    check(lprof_on_slow_frame(recording, 0, overlay_report_slow_frame, NULL));
    for (game.frame = 1; game.frame <= FRAMES; game.frame++) {
        run_entities(L);
        run_timers(L);
        lprof_zone_begin(L, "particles");
        move_particles();
        lprof_zone_end(L);
        lprof_frame(L);
        check(overlay_draw(recording));
    }
    lprof_Result *profile;
    check(lprof_stop(recording, &profile));
    save(profile, "frames.lprof");
    save_snapshot(L, "after.lprof");

    lua_close(L);
    pool_free(&pool);
    return 0;
}
