#include "core/binding/profile_object.h"

#include "core/base/file.h"
#include "core/binding/filter_options.h"
#include "core/profile/derive.h"
#include "core/profile/export/records.h"
#include "core/profile/export/writers.h"
#include "core/profile/matching.h"
#include "core/profile/query.h"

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

static const Profile *hold(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return handle_hold(L, 1, &PROFILE);
}

static void set_amount(lua_State *L, const char *key, const Profile *profile, size_t metric,
                       int64_t value) {
    bool timed = profile_unit(profile, metric) == UNIT_NANOSECONDS;
    (timed ? set_seconds : set_integer)(L, key, value);
}

static void push_function(lua_State *L, const Profile *profile, FunctionId id) {
    Function function = profile_function(profile, id);
    lua_createtable(L, 0, 8);
    set_string(L, "name", profile_string(profile, function.name));
    set_string(L, "source", profile_string(profile, function.source));
    set_integer(L, "line", function.line);
    set_string(L, "kind", span_of(FUNCTION_KIND_NAMES[function.kind]));
}

static int method_info(lua_State *L) {
    return push_record(L, record_info, &(Report){.profile = hold(L, 1)});
}

static size_t option_metric(Options options, ProfileKind kind) {
    return option_choice(options, "metric", metrics_of(kind)->names);
}

static void require_metric(lua_State *L, const Profile *profile, size_t metric) {
    if (metric >= profile_metric_count(profile))
        luaL_error(L,
                   "this profile has no peak_bytes: it is from a file that an older lprof saved, "
                   "or is of one frame, or is a sum of diffs");
}

static size_t check_metric(Options options, const Profile *profile) {
    size_t metric = option_metric(options, profile->facts.kind);
    require_metric(options.L, profile, metric);
    return metric;
}

static int push_rows(lua_State *L, RecordWriter write_record) {
    Report report = {.profile = hold(L, 2)};
    Options options = options_open(L, 2, (const char *[]){"metric", "limit", NULL});
    report.metric = check_metric(options, report.profile);
    report.limit = option_limit(options);
    return push_record(L, write_record, &report);
}

static int method_functions(lua_State *L) {
    return push_rows(L, record_functions);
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
    Report report = {.profile = hold(L, 2)};
    Options options = options_open(L, 2, (const char *[]){"key", "metric", "limit", NULL});
    report.metric = check_metric(options, report.profile);
    report.limit = option_limit(options);
    report.key = option_string(options, "key");
    report.view = lua_isnil(L, -1) ? VIEW_SUMMARY : VIEW_LABELS;
    return push_record(L, record_labels, &report);
}

static int method_zones(lua_State *L) {
    Report report = {.profile = hold(L, 2)};
    report.limit = option_limit(options_open(L, 2, (const char *[]){"limit", NULL}));
    return push_record(L, record_zones, &report);
}

static int method_frames(lua_State *L) {
    return push_rows(L, record_frames);
}

static int method_heap_sizes(lua_State *L) {
    return push_record(L, record_heap_sizes, &(Report){.profile = hold(L, 1)});
}

/* Pushes a node, and stores its list of children in `families` under its depth. */
static void push_branch(lua_State *L, const Profile *profile, size_t metric, const Branch *branch,
                        int families) {
    if (branch->function == NO_ID) {
        lua_newtable(L);
        set_string(L, "name", span_of("(root)"));
        set_string(L, "source", span_of(""));
        set_integer(L, "line", 0);
        set_string(L, "kind", span_of(FUNCTION_KIND_NAMES[FUNCTION_VM]));
    } else {
        push_function(L, profile, branch->function);
    }
    set_amount(L, "self", profile, metric, branch->self);
    set_amount(L, "total", profile, metric, branch->total);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, families, (lua_Integer)branch->depth + 1);
    lua_setfield(L, -2, "children");
}

static int method_tree(lua_State *L) {
    const Profile *profile = hold(L, 2);
    Options options = options_open(L, 2, (const char *[]){"metric", "inverted", "limit", NULL});
    size_t metric = check_metric(options, profile);
    size_t limit = option_limit(options);
    bool inverted = option_boolean(options, "inverted", false);
    Outline *outline = (Outline *)push_scratch(L);
    Status status = query_outline(profile, metric, inverted, outline);
    if (status)
        return push_failure(L, NULL, status);
    lua_newtable(L);
    int families = lua_gettop(L);
    push_branch(L, profile, metric, &outline->items[0], families);
    for (size_t i = 1; i < outline->count;) {
        const Branch *branch = &outline->items[i];
        lua_rawgeti(L, families, (lua_Integer)branch->depth);
        size_t siblings = lua_rawlen(L, -1);
        if (siblings < limit) {
            push_branch(L, profile, metric, branch, families);
            lua_rawseti(L, -2, (lua_Integer)siblings + 1);
        }
        lua_pop(L, 1);
        i += siblings < limit ? 1 : branch->size;
    }
    return 1;
}

/* Pushes the functions of a stack, innermost first. Samples at one node share the list. */
static void push_stack(lua_State *L, const Profile *profile, NodeId node, int stacks) {
    if (lua_rawgeti(L, stacks, (lua_Integer)node) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_Integer level = 0;
    for (NodeId id = node; id != ROOT; id = profile->tree.nodes.items[id].parent) {
        lua_Integer key = -(lua_Integer)profile->tree.nodes.items[id].function - 1;
        if (lua_rawgeti(L, stacks, key) == LUA_TNIL) {
            lua_pop(L, 1);
            push_function(L, profile, profile->tree.nodes.items[id].function);
            lua_pushvalue(L, -1);
            lua_rawseti(L, stacks, key);
        }
        lua_rawseti(L, -2, ++level);
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, stacks, (lua_Integer)node);
}

static int method_timeline(lua_State *L) {
    const Profile *profile = hold(L, 2);
    size_t limit = option_limit(options_open(L, 2, (const char *[]){"limit", NULL}));
    lua_newtable(L);
    int stacks = lua_gettop(L);
    lua_newtable(L);
    for (size_t i = 0; i < profile->timeline.count && i < limit; i++) {
        const Moment *moment = &profile->timeline.items[i];
        const Cell *cell = &profile->tree.cells.items[moment->cell];
        lua_createtable(L, 0, 4);
        set_seconds(L, "at", moment->end);
        set_seconds(L, "time", moment->weight);
        set_integer(L, "line", cell->line);
        push_stack(L, profile, cell->node, stacks);
        lua_setfield(L, -2, "stack");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int combine(lua_State *L, bool subtract) {
    lua_settop(L, 3);
    bool edited = subtract && option_boolean(options_open(L, 3, (const char *[]){"edited", NULL}),
                                             "edited", false);
    Handle *handle = profile_object_push(L);
    const Profile *first = handle_check(L, 1, &PROFILE);
    const Profile *second = handle_check(L, 2, &PROFILE);
    if (first->facts.kind != second->facts.kind) {
        luaL_error(L, "cannot %s profiles of different kinds (%s and %s)",
                   subtract ? "diff" : "merge", PROFILE_KIND_NAMES[first->facts.kind],
                   PROFILE_KIND_NAMES[second->facts.kind]);
    }
    Profile *matched = NULL;
    Profile *result;
    Status status = edited ? profile_match(second, first, &matched) : STATUS_OK;
    if (!status)
        status = profile_combine(first, matched ? matched : second, subtract, &result);
    profile_release(matched);
    return profile_object_fill(L, handle, status, &result);
}

static int method_merge(lua_State *L) {
    return combine(L, false);
}

static int method_diff(lua_State *L) {
    return combine(L, true);
}

static int method_filter(lua_State *L) {
    const Profile *profile = hold(L, 2);
    Options options =
        options_open(L, 2, (const char *[]){"owner", "frame", "label", "zone", "suspended", NULL});
    lua_Integer index = (lua_Integer)option_integer(options, "frame", 0, 1, LUA_MAXINTEGER);
    Selection selection = option_selection(options);
    luaL_argcheck(
        L, index || !selection_is_whole(&selection) || options_push(options, "label") != LUA_TNIL,
        2, "option 'owner', 'frame', 'label', 'zone' or 'suspended' expected");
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

#define REPORT_OPTIONS "metric", "view", "key", "limit", "width", "color"

static Report read_report(Options options, ProfileKind kind, Format format) {
    Report report = {.format = format, .metric = option_metric(options, kind)};
    report.view = (View)option_choice(options, "view", VIEW_NAMES);
    report.limit = (size_t)option_integer(options, "limit", 0, 1, LUA_MAXINTEGER);
    report.key = option_string(options, "key");
    if (report.view == VIEW_LABELS && lua_isnil(options.L, -1))
        luaL_error(options.L, "the view 'labels' needs the option 'key'");
    return report;
}

/* The option is a list of filters that have a zone each. Their text stays on the stack. */
static void read_other_zones(Options options, Selection *selection) {
    lua_State *L = options.L;
    if (options_push(options, "other_zones") != LUA_TTABLE)
        return;
    int list = lua_gettop(L);
    for (size_t i = 0; i < MOST_OTHER_ZONES && lua_rawgeti(L, list, (lua_Integer)i + 1) != LUA_TNIL;
         i++) {
        Options filter = options_open(L, lua_gettop(L), (const char *[]){"zone", NULL});
        selection->other_zones[selection->other_zone_count++] = option_selection(filter).zone;
    }
}

Report profile_object_report(lua_State *L, int index, ProfileKind kind, Format format) {
    Options options = options_open(
        L, index, (const char *[]){REPORT_OPTIONS, "label", "zone", "other_zones", NULL});
    Report report = read_report(options, kind, format);
    int top = lua_gettop(L);
    report.selection = option_selection(options);
    read_other_zones(options, &report.selection);
    while (!selection_is_whole(&report.selection) && lua_gettop(L) > top)
        luaL_ref(L, LUA_REGISTRYINDEX);
    return report;
}

static Report check_report(lua_State *L, int index, const Profile *profile, Format format) {
    Options options = options_open(L, index, (const char *[]){REPORT_OPTIONS, NULL});
    Report report = read_report(options, profile->facts.kind, format);
    report.profile = profile;
    require_metric(L, profile, report.metric);
    return report;
}

static int method_render(lua_State *L) {
    const Profile *profile = hold(L, 3);
    Format format = check_format(L, 2, profile_formats(&profile->facts));
    Report report = check_report(L, 3, profile, format);
    return push_rendered(L, sink_styled, &(Styled){profile_write, &report, option_style(L, 3)});
}

static int method_save(lua_State *L) {
    const Profile *profile = hold(L, 4);
    const char *path = check_path(L, 2);
    Format format = check_save_format(L, 2, profile_formats(&profile->facts));
    Report report = check_report(L, 4, profile, format);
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
    {"tree", method_tree},
    {"timeline", method_timeline},
    {"merge", method_merge},
    {"diff", method_diff},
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
