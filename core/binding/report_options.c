#include "core/binding/report_options.h"

#include "core/binding/filter_options.h"

#define REPORT_OPTIONS "metric", "view", "key", "name", "sort", "by", "limit", "width", "color"

static size_t metric_of_kind(Options options, ProfileKind kind) {
    return option_choice(options, "metric", metrics_of(kind)->names);
}

static void require_metric(lua_State *L, const Profile *profile, size_t metric) {
    if (metric >= profile_metric_count(profile))
        luaL_error(L,
                   "this profile has no peak_bytes: it is from a file that an older lprof saved, "
                   "or is of one frame, or is a sum of diffs");
}

size_t option_metric(Options options, const Profile *profile) {
    size_t metric = metric_of_kind(options, profile->facts.kind);
    require_metric(options.L, profile, metric);
    return metric;
}

static Report read_report(Options options, ProfileKind kind, Format format) {
    Report report = {.format = format, .metric = metric_of_kind(options, kind)};
    report.view = (View)option_choice(options, "view", VIEW_NAMES);
    report.order = (RowOrder)option_choice(options, "sort", ROW_ORDER_NAMES);
    report.grouping = (Grouping)option_choice(options, "by", GROUPING_NAMES);
    report.limit = (size_t)option_integer(options, "limit", 0, 1, LUA_MAXINTEGER);
    report.key = option_string(options, "key");
    if (report.view == VIEW_LABELS && lua_isnil(options.L, -1))
        luaL_error(options.L, "the view 'labels' needs the option 'key'");
    report.name = option_string(options, "name");
    if (report.view == VIEW_CALLERS && lua_isnil(options.L, -1))
        luaL_error(options.L, "the view 'callers' needs the option 'name'");
    return report;
}

Report option_report(lua_State *L, int index, const Profile *profile, Format format) {
    Options options = options_open(L, index, (const char *[]){REPORT_OPTIONS, NULL});
    Report report = read_report(options, profile->facts.kind, format);
    report.profile = profile;
    require_metric(L, profile, report.metric);
    return report;
}

Report option_summary(lua_State *L, int index, ProfileKind kind) {
    Options options = options_open(L, index, (const char *[]){REPORT_OPTIONS, "filter", NULL});
    int top = lua_gettop(L);
    Report report = read_report(options, kind, FORMAT_TEXT);
    options_push(options, "filter");
    report.selection =
        option_selection(options_open(L, lua_gettop(L), (const char *[]){SELECTION_OPTIONS, NULL}));
    for (int text = lua_gettop(L); text > top; text--) {
        if (lua_type(L, text) == LUA_TSTRING)
            luaL_ref(L, LUA_REGISTRYINDEX);
        else
            lua_pop(L, 1);
    }
    return report;
}
