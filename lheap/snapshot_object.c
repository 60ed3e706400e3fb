#include "lheap/snapshot_object.h"

#include "core/binding/options.h"
#include "core/binding/results.h"
#include "core/os/file.h"
#include "lheap/analysis/owner_filter.h"
#include "lheap/export/records.h"

enum { MOST_IN_A_SERIES = 10000 };

#define NO_SUCH_OBJECT "the snapshot has no object with id %I"

static const HandleType SNAPSHOT;
static const char *const ONLY_LIMIT[] = {"limit", NULL};

static void release(void *snapshot) {
    snapshot_release(snapshot);
}

static void *retain(void *snapshot) {
    return snapshot_retain(snapshot);
}

Handle *snapshot_object_push(lua_State *L) {
    return handle_push(L, &SNAPSHOT);
}

Snapshot *snapshot_object_check(lua_State *L, int index) {
    return handle_check(L, index, &SNAPSHOT);
}

static HeapReport hold(lua_State *L, int arguments) {
    lua_settop(L, arguments);
    return (HeapReport){.snapshot = handle_hold(L, 1, &SNAPSHOT)};
}

static int method_info(lua_State *L) {
    HeapReport report = hold(L, 1);
    return push_record(L, heap_record_info, &report);
}

static int push_rows(lua_State *L, RecordWriter write_record) {
    HeapReport report = hold(L, 2);
    report.limit = option_limit(options_open(L, 2, ONLY_LIMIT));
    return push_record(L, write_record, &report);
}

static int method_types(lua_State *L) {
    return push_rows(L, heap_record_types);
}

static int method_classes(lua_State *L) {
    return push_rows(L, heap_record_classes);
}

static int method_clusters(lua_State *L) {
    return push_rows(L, heap_record_clusters);
}

static int method_owners(lua_State *L) {
    return push_rows(L, heap_record_owners);
}

static int method_filter(lua_State *L) {
    Snapshot *whole = hold(L, 2).snapshot;
    Span owner = option_string(options_open(L, 2, (const char *[]){"owner", NULL}), "owner");
    luaL_argcheck(L, owner.size, 2, "option 'owner' expected");
    Handle *handle = snapshot_object_push(L);
    Snapshot *filtered = NULL;
    Status status = owner_filter_apply(whole, owner, &filtered);
    handle->object = filtered;
    return status ? push_failure(L, NULL, status) : 1;
}

static int method_objects(lua_State *L) {
    HeapReport report = hold(L, 2);
    Options options = options_open(L, 2, (const char *[]){"class", "limit", NULL});
    report.limit = option_limit(options);
    report.class_name = option_string(options, "class");
    return push_record(L, heap_record_objects, &report);
}

static int method_tree(lua_State *L) {
    return push_rows(L, heap_record_tree);
}

static int method_find(lua_State *L) {
    HeapReport report = hold(L, 3);
    report.text.bytes = luaL_checklstring(L, 2, &report.text.size);
    report.limit = option_limit(options_open(L, 3, ONLY_LIMIT));
    return push_record(L, heap_record_found, &report);
}

static int push_about_object(lua_State *L, RecordWriter write_record, lua_Integer usual_limit) {
    HeapReport report = hold(L, 3);
    lua_Integer id = luaL_checkinteger(L, 2);
    report.limit = (size_t)option_integer(options_open(L, 3, ONLY_LIMIT), "limit", usual_limit, 0,
                                          LUA_MAXINTEGER);
    report.object = graph_find_id(&report.snapshot->graph, (uint64_t)id);
    if (report.object != NO_ID)
        return push_record(L, write_record, &report);
    lua_pushnil(L);
    lua_pushfstring(L, NO_SUCH_OBJECT, id);
    return 2;
}

static int method_object(lua_State *L) {
    return push_about_object(L, heap_record_object, LUA_MAXINTEGER);
}

static int method_paths(lua_State *L) {
    return push_about_object(L, heap_record_paths, DEFAULT_PATHS);
}

/* Reads what the report's snapshot is compared with: one earlier snapshot, or a list of them,
 * oldest first. Returns false if it is neither. */
static bool hold_earlier(lua_State *L, int index, HeapReport *report) {
    index = lua_absindex(L, index);
    if (handle_test(L, index, &SNAPSHOT))
        report->base = handle_hold(L, index, &SNAPSHOT);
    size_t count = lua_istable(L, index) ? (size_t)lua_rawlen(L, index) : 0;
    if (!count)
        return report->base;
    if (count > MOST_IN_A_SERIES)
        luaL_error(L, "a series can have at most %d earlier snapshots", MOST_IN_A_SERIES);
    luaL_checkstack(L, (int)count + LUA_MINSTACK, "too many snapshots");
    Snapshot **series = vec_extend(push_scratch(L), sizeof(Snapshot *), count + 1);
    if (!series)
        return luaL_error(L, "not enough memory");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        if (!handle_test(L, -1, &SNAPSHOT))
            luaL_error(L, "item %d of the series is a %s, not a snapshot", (int)i + 1,
                       luaL_typename(L, -1));
        series[i] = handle_hold(L, -1, &SNAPSHOT);
        lua_remove(L, -2);
    }
    /* In last:leaks(all), the list may end with `last` itself. */
    count -= count > 1 && series[count - 1] == report->snapshot;
    series[count] = report->snapshot;
    report->base = series[0];
    report->series = series;
    report->series_count = count + 1;
    return true;
}

static int push_growth(lua_State *L, RecordWriter write_record) {
    HeapReport report = hold(L, 3);
    if (!hold_earlier(L, 2, &report))
        luaL_typeerror(L, 2, SNAPSHOT_CLASS " or a list of them");
    report.limit = option_limit(options_open(L, 3, ONLY_LIMIT));
    return push_record(L, write_record, &report);
}

static int method_diff(lua_State *L) {
    return push_growth(L, heap_record_diff);
}

static int method_leaks(lua_State *L) {
    return push_growth(L, heap_record_leaks);
}

static int method_balance(lua_State *L) {
    return push_growth(L, heap_record_balance);
}

static HeapReport read_report(lua_State *L, int index, Snapshot *snapshot) {
    Options options = options_open(
        L, index,
        (const char *[]){"view", "class", "id", "text", "base", "limit", "width", "color", NULL});
    HeapReport report = {.snapshot = snapshot,
                         .view = (HeapView)option_choice(options, "view", HEAP_VIEW_NAMES)};
    report.limit = (size_t)option_integer(options, "limit", 0, 1, LUA_MAXINTEGER);
    report.class_name = option_string(options, "class");
    report.text = option_string(options, "text");
    if (report.view == HEAP_FIND && lua_isnil(L, -1))
        luaL_error(L, "the view 'find' needs the option 'text'");
    lua_Integer id = (lua_Integer)option_integer(options, "id", -1, 0, LUA_MAXINTEGER);
    if (report.view == HEAP_OBJECT) {
        report.object = snapshot ? graph_find_id(&snapshot->graph, (uint64_t)id) : NO_ID;
        if (report.object == NO_ID)
            luaL_error(L, id < 0 ? "the view 'object' needs the option 'id'" : NO_SUCH_OBJECT, id);
    }
    if (options_push(options, "base") != LUA_TNIL && !hold_earlier(L, -1, &report))
        options_reject(L, "base", "a snapshot or a list of them");
    return report;
}

HeapReport snapshot_object_report(lua_State *L, int index) {
    return read_report(L, index, NULL);
}

static int method_render(lua_State *L) {
    Snapshot *snapshot = hold(L, 3).snapshot;
    HeapReport report = read_report(L, 3, snapshot);
    report.format = check_format(L, 2, heap_formats(report.base));
    return push_rendered(L, sink_styled, &(Styled){heap_write, &report, option_style(L, 3)});
}

static int method_save(lua_State *L) {
    Snapshot *snapshot = hold(L, 4).snapshot;
    const char *path = check_path(L, 2);
    HeapReport report = read_report(L, 4, snapshot);
    report.format = check_save_format(L, 2, heap_formats(report.base));
    return push_outcome(
        L, path, file_save(path, sink_styled, &(Styled){heap_write, &report, option_style(L, 4)}));
}

static const luaL_Reg METHODS[] = {
    {"info", method_info},
    {"types", method_types},
    {"classes", method_classes},
    {"clusters", method_clusters},
    {"objects", method_objects},
    {"object", method_object},
    {"paths", method_paths},
    {"diff", method_diff},
    {"leaks", method_leaks},
    {"render", method_render},
    {"save", method_save},
    {"owners", method_owners},
    {"filter", method_filter},
    {"balance", method_balance},
    {"tree", method_tree},
    {"find", method_find},
    {NULL, NULL},
};

static const HandleType SNAPSHOT = {SNAPSHOT_CLASS, METHODS, NULL, release, retain};

void snapshot_object_register(lua_State *L) {
    handle_register(L, &SNAPSHOT);
}
