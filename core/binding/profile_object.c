#include "core/binding/profile_object.h"

#include "core/binding/filter_options.h"
#include "core/binding/report_options.h"
#include "core/os/file.h"
#include "core/profile/export/records.h"
#include "core/profile/export/writers.h"

static const HandleType PROFILE;

static void release(void *profile) {
    profile_release(profile);
}

static void *retain(void *profile) {
    return profile_retain(profile);
}

Handle *profile_object_push(lua_State *L) {
    return handle_push(L, &PROFILE);
}

Profile *profile_object_check(lua_State *L, int index) {
    return handle_check(L, index, &PROFILE);
}

int profile_object_fill(lua_State *L, Handle *handle, Status status, Profile *const *profile) {
    if (status)
        return push_failure(L, NULL, status);
    handle->object = *profile;
    handle_weigh(L, profile_footprint(*profile));
    return 1;
}

const Profile *profile_object_hold_at(lua_State *L, int index) {
    return handle_test(L, index, &PROFILE) ? handle_hold(L, index, &PROFILE) : NULL;
}

const Profile *profile_object_hold(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return handle_hold(L, 1, &PROFILE);
}

static int method_info(lua_State *L) {
    return push_record(L, record_info, &(Report){.profile = profile_object_hold(L, 1)});
}

static int push_rows(lua_State *L, RecordWriter write_record) {
    Report report = {.profile = profile_object_hold(L, 2)};
    Options options = options_open(L, 2, (const char *[]){"metric", "limit", NULL});
    report.metric = option_metric(options, report.profile);
    report.limit = option_limit(options);
    return push_record(L, write_record, &report);
}

static int method_functions(lua_State *L) {
    Report report = {.profile = profile_object_hold(L, 2)};
    Options options = options_open(L, 2, (const char *[]){"metric", "limit", "sort", "by", NULL});
    report.metric = option_metric(options, report.profile);
    report.limit = option_limit(options);
    report.order = (RowOrder)option_choice(options, "sort", ROW_ORDER_NAMES);
    report.grouping = (Grouping)option_choice(options, "by", GROUPING_NAMES);
    return push_record(L, record_functions, &report);
}

static int push_relatives(lua_State *L, RecordWriter write_record) {
    Report report = {.profile = profile_object_hold(L, 3)};
    report.name.bytes = luaL_checklstring(L, 2, &report.name.size);
    Options options = options_open(L, 3, (const char *[]){"metric", "limit", NULL});
    report.metric = option_metric(options, report.profile);
    report.limit = option_limit(options);
    return push_record(L, write_record, &report);
}

static int method_callers(lua_State *L) {
    return push_relatives(L, record_callers);
}

static int method_callees(lua_State *L) {
    return push_relatives(L, record_callees);
}

static int method_lines(lua_State *L) {
    return push_rows(L, record_lines);
}

static int method_types(lua_State *L) {
    return push_rows(L, record_types);
}

static int method_owners(lua_State *L) {
    return push_rows(L, record_owners);
}

static int method_labels(lua_State *L) {
    Report report = {.profile = profile_object_hold(L, 2)};
    Options options = options_open(L, 2, (const char *[]){"key", "metric", "limit", NULL});
    report.metric = option_metric(options, report.profile);
    report.limit = option_limit(options);
    report.key = option_string(options, "key");
    report.view = lua_isnil(L, -1) ? VIEW_SUMMARY : VIEW_LABELS;
    return push_record(L, record_labels, &report);
}

static int method_zones(lua_State *L) {
    Report report = {.profile = profile_object_hold(L, 2)};
    report.limit = option_limit(options_open(L, 2, (const char *[]){"limit", NULL}));
    return push_record(L, record_zones, &report);
}

static int method_frames(lua_State *L) {
    return push_rows(L, record_frames);
}

static int method_heap_sizes(lua_State *L) {
    return push_record(L, record_heap_sizes, &(Report){.profile = profile_object_hold(L, 1)});
}

static int method_filter(lua_State *L) {
    const Profile *profile = profile_object_hold(L, 2);
    Options options = options_open(L, 2, (const char *[]){"frame", SELECTION_OPTIONS, NULL});
    lua_Integer index = (lua_Integer)option_integer(options, "frame", 0, 1, LUA_MAXINTEGER);
    Selection selection = option_selection(options);
    luaL_argcheck(
        L, index || !selection_is_whole(&selection) || options_push(options, "label") != LUA_TNIL,
        2,
        "option 'owner', 'frame', 'label', 'zone', 'suspended', 'focus', 'ignore' or 'name' "
        "expected");
    const HostFrame *frame = profile_find_host_frame(profile, index);
    if (index && !(frame && frame->kept)) {
        bool exists = index <= profile->facts.host_frame_count;
        lua_pushnil(L);
        lua_pushfstring(
            L, exists ? "the stacks of frame %I were not kept" : "the profile has no frame %I",
            index);
        return 2;
    }
    selection.frame = frame;
    Handle *handle = profile_object_push(L);
    Profile *result;
    Status status = profile_select(profile, &selection, &result);
    /* An empty table of labels selects everything. */
    if (!status && !result)
        result = retain((void *)profile);
    return profile_object_fill(L, handle, status, &result);
}

static int method_render(lua_State *L) {
    const Profile *profile = profile_object_hold(L, 3);
    Format format = check_format(L, 2, profile_formats(&profile->facts));
    Report report = option_report(L, 3, profile, format);
    return push_rendered(L, sink_styled, &(Styled){profile_write, &report, option_style(L, 3)});
}

static int method_save(lua_State *L) {
    const Profile *profile = profile_object_hold(L, 4);
    const char *path = check_path(L, 2);
    Format format = check_save_format(L, 2, profile_formats(&profile->facts));
    Report report = option_report(L, 4, profile, format);
    return push_outcome(
        L, path,
        file_save(path, sink_styled, &(Styled){profile_write, &report, option_style(L, 4)}));
}

int profile_object_load(lua_State *L) {
    const char *path = check_path(L, 1);
    Handle *handle = profile_object_push(L);
    Profile *profile;
    Status status = profile_load(path, &profile);
    return status ? push_failure(L, path, status)
                  : profile_object_fill(L, handle, status, &profile);
}

static const luaL_Reg METHODS[] = {
    {"info", method_info},
    {"functions", method_functions},
    {"lines", method_lines},
    {"callers", method_callers},
    {"callees", method_callees},
    {"tree", profile_method_tree},
    {"timeline", profile_method_timeline},
    {"merge", profile_method_merge},
    {"diff", profile_method_diff},
    {"render", method_render},
    {"save", method_save},
    {"types", method_types},
    {"owners", method_owners},
    {"frames", method_frames},
    {"filter", method_filter},
    {"labels", method_labels},
    {"zones", method_zones},
    {"heap_sizes", method_heap_sizes},
    {NULL, NULL},
};

static const HandleType PROFILE = {"lprof.profile", METHODS, NULL, release, retain};

void profile_object_register(lua_State *L) {
    handle_register(L, &PROFILE);
}
