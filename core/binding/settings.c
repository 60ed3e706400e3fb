#include "core/binding/settings.h"

#include "core/binding/handle.h"
#include "core/vm/kinds.h"

enum {
    FOR_RECORDINGS = FOR_TIME | FOR_ALLOCATIONS,
    FOR_HEAPS = FOR_SNAPSHOTS | FOR_WATCHED_HEAPS,
};

const Setting SETTINGS[SETTING_COUNT] = {
    [SETTING_INTERVAL] = {"interval", KIND_TIME, FOR_TIME,
                          "Time between samples, from 100us. The default is 1ms.",
                          .absent = NS_PER_MILLISECOND, .least = NS_PER_MILLISECOND / 10,
                          .most = 60 * NS_PER_SECOND},
    [SETTING_CLOCK] = {"clock", KIND_CHOICE, FOR_TIME,
                       .choices = (const char *const[]){"cpu", "wall", NULL}},
    [SETTING_TIMER] = {"timer", KIND_CHOICE, FOR_TIME,
                       "monotonic samples between the kernel's ticks, and may cause EINTR.",
                       .choices = (const char *const[]){"auto", "monotonic", NULL}},
    [SETTING_SAMPLE_BYTES] = {"sample_bytes", KIND_SIZE, FOR_ALLOCATIONS | FOR_WATCHED_HEAPS,
                              "Sample allocations, such as 512k apart. The default is all. In heap "
                              "mode, give it to see where objects were allocated.",
                              .absent = NOT_GIVEN, .most = (int64_t)1 << 40},
    [SETTING_SLOW_FRAMES] = {"slow_frames", KIND_TIME, FOR_RECORDINGS,
                             "Keep stacks only for frames longer than this; see lprof.frame.",
                             .least = NS_PER_MICROSECOND, .most = 86400 * NS_PER_SECOND},
    [SETTING_DEPTH] =
        {"depth", KIND_COUNT, FOR_RECORDINGS,
         "Keep the innermost N frames of a stack, and the outermost. The default is 128.",
         .absent = 128, .least = 1, .most = 100000},
    [SETTING_STRINGS] = {"strings", KIND_COUNT, FOR_HEAPS,
                         "Keep N bytes of each string in a snapshot. The default is 64.",
                         .absent = 64, .most = MAX_KEPT_TEXT},
    [SETTING_COLLECT] = {"collect", KIND_SWITCH, FOR_HEAPS, .absent = true},
    [SETTING_NATIVE] = {"native", KIND_SWITCH, FOR_TIME,
                        "Show the C and C++ functions between Lua's."},
    [SETTING_TIMELINE] = {"timeline", KIND_SWITCH, FOR_RECORDINGS,
                          "Keep the order of samples and zones, for .trace and .cpuprofile."},
    [SETTING_SUSPENDED] =
        {"suspended", KIND_SWITCH, FOR_TIME,
         "With the wall clock, also charge suspended coroutines for their waits."},
    [SETTING_ABOVE] = {"above", KIND_SIZE, FOR_WATCHED_HEAPS,
                       "Take the snapshot when Lua's heap first passes SIZE, such as 100M.",
                       .least = 1, .most = (int64_t)1 << 47},
};

Settings settings_default(Purpose purpose) {
    Settings settings = {purpose, span_of("")};
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        settings.values[id] = SETTINGS[id].absent;
    return settings;
}

const char *settings_objection(const Settings *settings) {
    bool lacks_wall = settings->values[SETTING_SUSPENDED] && !settings->values[SETTING_CLOCK];
    return lacks_wall ? "option 'suspended' needs clock = \"wall\"" : NULL;
}

Options settings_open(lua_State *L, int index, Purpose purpose, const char *const *other_keys) {
    enum { MOST_OTHER_KEYS = 4 };
    const char *keys[1 + SETTING_COUNT + MOST_OTHER_KEYS + 1] = {"title"};
    size_t count = 1;
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        if (SETTINGS[id].purposes & purpose)
            keys[count++] = SETTINGS[id].name;
    }
    for (size_t i = 0; i < MOST_OTHER_KEYS && other_keys[i]; i++)
        keys[count++] = other_keys[i];
    return options_open(L, index, keys);
}

static int64_t read_value(Options options, const Setting *setting) {
    if (setting->kind == KIND_SWITCH)
        return option_boolean(options, setting->name, setting->absent);
    if (setting->kind == KIND_CHOICE)
        return (int64_t)option_choice(options, setting->name, setting->choices);
    if (setting->kind == KIND_TIME)
        return option_duration(options, setting->name, setting->absent, setting->least,
                               setting->most);
    return option_integer(options, setting->name, setting->absent, setting->least, setting->most);
}

Settings settings_read(Options options, Purpose purpose) {
    Settings settings = settings_default(purpose);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        if (SETTINGS[id].purposes & purpose)
            settings.values[id] = read_value(options, &SETTINGS[id]);
    }
    const char *objection = settings_objection(&settings);
    if (objection)
        luaL_error(options.L, "%s", objection);
    settings.title = option_string(options, "title");
    return settings;
}

Recording *settings_new_recording(const Settings *settings) {
    const int64_t *values = settings->values;
    ProfileFacts facts = {.kind = PROFILE_ALLOC,
                          .interval = larger(values[SETTING_SAMPLE_BYTES], 0)};
    if (settings->purpose == FOR_TIME)
        facts = (ProfileFacts){.kind = values[SETTING_CLOCK] ? PROFILE_WALL : PROFILE_CPU,
                               .interval = values[SETTING_INTERVAL]};
    facts.slow_frames = values[SETTING_SLOW_FRAMES];
    RecordingOptions options = {.depth = (size_t)values[SETTING_DEPTH],
                                .keeps_timeline = values[SETTING_TIMELINE],
                                .native = values[SETTING_NATIVE],
                                .monotonic = values[SETTING_TIMER],
                                .suspended = values[SETTING_SUSPENDED]};
    return recording_new(settings->title, options, facts);
}

static void push_description(lua_State *L, const Setting *setting) {
    static const char *const KINDS[] = {"switch", "choice", "count", "size", "time"};
    static const struct {
        const char *name;
        Purpose purpose;
    } MODES[] = {{"cpu", FOR_TIME},
                 {"wall", FOR_TIME},
                 {"alloc", FOR_ALLOCATIONS},
                 {"heap", FOR_WATCHED_HEAPS}};
    lua_newtable(L);
    set_string(L, "name", span_of(setting->name));
    set_string(L, "kind", span_of(KINDS[setting->kind]));
    set_string(L, "help", span_of(setting->help));
    set_integer(L, "least", setting->least);
    lua_newtable(L);
    for (int i = 0; setting->choices && setting->choices[i]; i++) {
        lua_pushstring(L, setting->choices[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "choices");
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(MODES); i++) {
        bool needs_wall = setting == &SETTINGS[SETTING_SUSPENDED];
        lua_pushboolean(L, setting->purposes & MODES[i].purpose &&
                               (!needs_wall || strcmp(MODES[i].name, "wall") == 0));
        lua_setfield(L, -2, MODES[i].name);
    }
    lua_setfield(L, -2, "modes");
}

void settings_push_descriptions(lua_State *L) {
    lua_newtable(L);
    int count = 0;
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        if (SETTINGS[id].help) {
            push_description(L, &SETTINGS[id]);
            lua_rawseti(L, -2, ++count);
        }
    }
}
