#include "lprof/module.h"

#include "core/base/units.h"
#include "core/binding/profile_object.h"
#include "core/profile/writers.h"
#include "lprof/sampler.h"

#define DEFAULT_INTERVAL (1000 * NS_PER_MICROSECOND)
#define SHORTEST_INTERVAL (100 * NS_PER_MICROSECOND)
#define LONGEST_INTERVAL (60 * NS_PER_SECOND)

Recording *start_sampling(lua_State *L, int index) {
    static const char *const KEYS[] = {"title",    "interval", "clock", "depth",
                                       "timeline", "output",   NULL};
    static const char *const CLOCKS[] = {"cpu", "wall", NULL};
    Options options = options_open(L, index, KEYS);
    ProfileFacts facts = {.kind =
                              option_choice(options, "clock", CLOCKS) ? PROFILE_WALL : PROFILE_CPU};
    facts.interval =
        option_duration(options, "interval", DEFAULT_INTERVAL, SHORTEST_INTERVAL, LONGEST_INTERVAL);
    bool timeline = option_boolean(options, "timeline", false);
    Recording *recording = recording_object_push(options, profile_formats(&facts));
    if (!recording)
        return NULL;
    recording->facts = facts;
    recording->keeps_timeline = timeline;
    Status status = sampler_start(runtime_find(L), recording);
    return recording_object_started(L, "cannot start the timer", status);
}

static int start(lua_State *L) {
    return start_sampling(L, 1) ? 1 : 3;
}

static int run(lua_State *L) {
    return recording_object_run(L, start_sampling);
}

EXPORTED int luaopen_lprof(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {
        {"start", start}, {"run", run}, {"load", profile_object_load}, {NULL, NULL}};
    runtime_open(L);
    recording_object_register(L);
    lua_newtable(L);
    runtime_set_functions(L, FUNCTIONS, 0);
    set_string(L, "_VERSION", span_of(LPROF_VERSION));
    return 1;
}
