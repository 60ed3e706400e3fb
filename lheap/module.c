#include "lheap/module.h"

#include "core/binding/options.h"
#include "core/binding/results.h"
#include "core/binding/tagging.h"
#include "core/os/file.h"
#include "core/vm/heap_control.h"
#include "lheap/capture/tracker.h"
#include "lheap/dump_object.h"
#include "lheap/export/records.h"
#include "lheap/snapshot_object.h"

/* Stack slots of the functions that capture. */
enum { PROGRESS = 3, PROGRESS_ERROR, PROGRESS_FAILED };

static bool call_progress(void *context, size_t done, size_t total) {
    lua_State *L = context;
    lua_pushvalue(L, PROGRESS);
    lua_pushinteger(L, (lua_Integer)done);
    lua_pushinteger(L, (lua_Integer)total);
    if (lua_pcall(L, 2, 1, 0) != LUA_OK) {
        lua_replace(L, PROGRESS_ERROR);
        lua_copy(L, PROGRESS, PROGRESS_FAILED);
        return false;
    }
    bool cancelled = lua_isboolean(L, -1) && !lua_toboolean(L, -1);
    lua_pop(L, 1);
    return !cancelled;
}

static CaptureOptions read_capture_options(Options options) {
    lua_State *L = options.L;
    lua_settop(L, PROGRESS - 1);
    int type = options_push(options, "progress");
    if (type != LUA_TNIL && type != LUA_TFUNCTION)
        options_reject(L, "progress", "a function");
    lua_settop(L, PROGRESS_FAILED);
    CaptureOptions read = capture_options(settings_read(options, FOR_SNAPSHOTS));
    read.progress = type == LUA_TNIL ? NULL : call_progress;
    read.progress_context = L;
    return read;
}

static void pass_on_progress_error(lua_State *L) {
    if (lua_isnil(L, PROGRESS_FAILED))
        return;
    lua_pushvalue(L, PROGRESS_ERROR);
    lua_error(L);
}

/* The handle is made before the capture, so that the snapshot counts it. */
static int take_snapshot(lua_State *L) {
    static const char *const KEYS[] = {"progress", NULL};
    CaptureOptions options = read_capture_options(settings_open(L, 1, FOR_SNAPSHOTS, KEYS));
    Handle *handle = snapshot_object_push(L);
    Snapshot *snapshot = NULL;
    Status status = capture(L, &options, &snapshot);
    handle->object = snapshot;
    pass_on_progress_error(L);
    return status ? push_failure(L, NULL, status) : 1;
}

static int dump(lua_State *L) {
    static const char *const KEYS[] = {"progress", "fork", NULL};
    const char *path = check_path(L, 1);
    Format format = check_extension(L, path, heap_formats(false));
    Options given = settings_open(L, 2, FOR_SNAPSHOTS, KEYS);
    bool forking = option_boolean(given, "fork", false);
    CaptureOptions options = read_capture_options(given);
    if (forking && options.progress)
        return luaL_error(L, "option 'progress' cannot be used with 'fork'");
    DumpRequest request = {L, &options, path, format};
    Status status = file_check(path);
    if (!status && forking)
        return dump_object_start(&request);
    if (!status)
        status = dump_now(&request);
    pass_on_progress_error(L);
    return push_outcome(L, path, status);
}

static int load(lua_State *L) {
    const char *path = check_path(L, 1);
    Handle *handle = snapshot_object_push(L);
    Snapshot *snapshot;
    Status status = snapshot_load(path, &snapshot);
    if (status)
        return push_failure(L, path, status);
    handle->object = snapshot;
    handle_weigh(L, snapshot_footprint(snapshot));
    return 1;
}

static int why(lua_State *L) {
    lua_settop(L, 2);
    HeapReport report = {0};
    CaptureOptions options = {.kept_text = KEPT_OF_A_NAME,
                              .asked_about = vm_object_at(L, 1),
                              .asked_index = &report.object};
    if (!options.asked_about)
        return luaL_typeerror(L, 1, "table, string, closure, full userdata or thread");
    report.limit = (size_t)option_integer(options_open(L, 2, (const char *[]){"limit", NULL}),
                                          "limit", DEFAULT_PATHS, 0, LUA_MAXINTEGER);
    Handle *handle = snapshot_object_push(L);
    Status status = capture(L, &options, &report.snapshot);
    handle->object = report.snapshot;
    int results =
        status ? push_failure(L, NULL, status) : push_record(L, heap_record_paths, &report);
    handle_close(handle);
    return free_scratches(L, results);
}

static int track(lua_State *L) {
    if (!lua_isnoneornil(L, 1))
        luaL_checktype(L, 1, LUA_TBOOLEAN);
    return push_outcome(L, NULL,
                        tracker_set(runtime_find(L), lua_isnoneornil(L, 1) || lua_toboolean(L, 1)));
}

int lheap_name(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    if (!lua_isnil(L, 2))
        luaL_checktype(L, 2, LUA_TSTRING);
    object_tags_set(L, TAGGED_CLASS_NAME, 1, 2);
    return 0;
}

int lheap_external(lua_State *L) {
    if (!vm_object_at(L, 1) || lua_type(L, 1) == LUA_TSTRING)
        return luaL_typeerror(L, 1, "table, closure, full userdata or thread");
    int64_t bytes = luaL_checkinteger(L, 2);
    luaL_argcheck(L, bytes >= 0 && bytes < (int64_t)MAX_HEAP_BYTES, 2,
                  "a size from 0 to 2^47 - 1 expected");
    lua_settop(L, 1);
    if (bytes)
        push_integer(L, bytes);
    lua_settop(L, 2);
    object_tags_set(L, TAGGED_EXTERNAL, 1, 2);
    return 0;
}

EXPORTED int luaopen_lheap(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"snapshot", take_snapshot},
                                         {"dump", dump},
                                         {"load", load},
                                         {"why", why},
                                         {"track", track},
                                         {"name", lheap_name},
                                         {"external", lheap_external},
                                         {NULL, NULL}};
    tracker_open(runtime_open(L, luaopen_lheap));
    snapshot_object_register(L);
    dump_object_register(L);
    lua_newtable(L);
    runtime_set_functions(L, FUNCTIONS, 0);
    return 1;
}

EXPORTED int luaopen_lprof_lheap(lua_State *L) {
    runtime_open(L, luaopen_lprof_lheap);
    return luaopen_lheap(L);
}
