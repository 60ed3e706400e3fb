/* The functions of the Lua API that add and subtract profiles. */
#include "core/binding/options.h"
#include "core/binding/profile_object.h"
#include "core/profile/comparison.h"
#include "core/profile/derive.h"

static void require_alike(lua_State *L, const char *verb, const Profile *first,
                          const Profile *second) {
    if (first->facts.kind != second->facts.kind)
        luaL_error(L, "cannot %s profiles of different kinds (%s and %s)", verb,
                   PROFILE_KIND_NAMES[first->facts.kind], PROFILE_KIND_NAMES[second->facts.kind]);
}

int profile_method_merge(lua_State *L) {
    lua_settop(L, 2);
    Handle *handle = profile_object_push(L);
    const Profile *first = profile_object_check(L, 1);
    const Profile *second = profile_object_check(L, 2);
    require_alike(L, "merge", first, second);
    Profile *sum;
    return profile_object_fill(L, handle, profile_combine(first, second, false, &sum), &sum);
}

static int push_difference(lua_State *L, Handle *handle, const Runs sides[SIDES], bool edited) {
    const char *objection = comparison_objection(sides);
    if (objection)
        return luaL_error(L, "%s", objection);
    for (int side = BASE; side < SIDES; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            require_alike(L, "diff", sides[NEW].items[0], sides[side].items[i]);
    }
    Profile *difference;
    return profile_object_fill(L, handle, profile_compare(sides, edited, &difference), &difference);
}

int profile_method_diff(lua_State *L) {
    lua_settop(L, 3);
    bool edited =
        option_boolean(options_open(L, 3, (const char *[]){"edited", NULL}), "edited", false);
    Handle *handle = profile_object_push(L);
    const Profile *newer = profile_object_check(L, 1);
    const Profile *base = profile_object_check(L, 2);
    return push_difference(L, handle, (Runs[]){[BASE] = {&base, 1}, [NEW] = {&newer, 1}}, edited);
}

/* One profile, or a list of them. */
static Runs hold_runs(Options options, const char *key) {
    lua_State *L = options.L;
    bool is_list = options_push(options, key) == LUA_TTABLE;
    int given = lua_gettop(L);
    size_t count = is_list ? (size_t)lua_rawlen(L, given) : 1;
    if (!is_run_count(count))
        luaL_error(L, RUN_COUNT_OBJECTION);
    luaL_checkstack(L, 2 * (int)count + LUA_MINSTACK, "too many runs");
    const Profile **runs = lua_newuserdatauv(L, count * sizeof(const Profile *), 0);
    for (size_t i = 0; i < count; i++) {
        if (is_list)
            lua_rawgeti(L, given, (lua_Integer)i + 1);
        else
            lua_pushvalue(L, given);
        runs[i] = profile_object_hold_at(L, lua_gettop(L));
        if (!runs[i])
            options_reject(L, key, "a profile or a list of them");
    }
    return (Runs){runs, count};
}

int profile_object_compare(lua_State *L) {
    lua_settop(L, 1);
    luaL_checktype(L, 1, LUA_TTABLE);
    Options options = options_open(L, 1, (const char *[]){"base", "new", "edited", NULL});
    bool edited = option_boolean(options, "edited", false);
    Runs sides[SIDES];
    sides[BASE] = hold_runs(options, "base");
    sides[NEW] = hold_runs(options, "new");
    return free_scratches(L, push_difference(L, profile_object_push(L), sides, edited));
}
