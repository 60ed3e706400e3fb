/* The settings of recordings and snapshots. The Lua API, the C API, the command and LPROF all take
 * their names, limits and defaults from this one table. */
#pragma once

#include "core/binding/options.h"
#include "core/runtime/recording/recording_control.h"

typedef enum {
    FOR_TIME = 1,
    FOR_ALLOCATIONS = 2,
    FOR_SNAPSHOTS = 4,
    FOR_WATCHED_HEAPS =
        8, /* snapshots that lprof takes of a program that it runs or is loaded in */
} Purpose;

typedef enum {
    SETTING_INTERVAL,
    SETTING_CLOCK,
    SETTING_TIMER,
    SETTING_SAMPLE_BYTES,
    SETTING_SLOW_FRAMES,
    SETTING_DEPTH,
    SETTING_STRINGS,
    SETTING_COLLECT,
    SETTING_NATIVE,
    SETTING_TIMELINE,
    SETTING_SUSPENDED,
    SETTING_ABOVE,
    SETTING_COUNT,
} SettingId;

typedef enum { KIND_SWITCH, KIND_CHOICE, KIND_COUNT, KIND_SIZE, KIND_TIME } SettingKind;

/* The value of an absent setting for which 0 has a meaning of its own. */
enum { NOT_GIVEN = -1 };

/* Times are nanoseconds, and a choice is an index. */
typedef struct {
    const char *name;
    SettingKind kind;
    unsigned purposes;
    const char *help; /* NULL keeps it out of the command and LPROF */
    int64_t absent;
    int64_t least;
    int64_t most;
    const char *const *choices;
} Setting;

extern const Setting SETTINGS[SETTING_COUNT];

typedef struct {
    Purpose purpose;
    Span title;
    int64_t values[SETTING_COUNT];
} Settings;

Settings settings_default(Purpose purpose);

/* Why the values do not go together, as a static sentence; else NULL. */
const char *settings_objection(const Settings *settings);

/* Opens an options table that may hold `title`, the purpose's settings and a few `other_keys`. */
Options settings_open(lua_State *L, int index, Purpose purpose, const char *const *other_keys);

/* Raises for a bad value. The title is left on the stack, which keeps it valid. */
Settings settings_read(Options options, Purpose purpose);

/* A recording that has not begun, or NULL for lack of memory. */
Recording *settings_new_recording(const Settings *settings);

/* Pushes a list of the settings that have help: { name, kind, help, least, choices, modes }. */
void settings_push_descriptions(lua_State *L);
