#include "attach/binding/subject_object.h"

#include "attach/finder.h"
#include "attach/sampler.h"
#include "attach/stack_dump.h"
#include "attach/still_copy.h"
#include "core/base/units.h"
#include "core/binding/profile_object.h"
#include "core/binding/results.h"
#include "core/binding/settings.h"
#include "core/os/clock.h"
#include "core/os/small_file.h"
#include "core/os/target_console.h"
#include "core/os/target_files.h"
#include "core/os/target_threads.h"
#include "lheap/snapshot_object.h"

#include <errno.h>

typedef struct {
    Subject subject;
    OutsideSampler *sampler; /* NULL unless it records */
} Watch;

static const HandleType SUBJECT;

static void release(void *object) {
    Watch *watch = object;
    outside_sampler_free(watch->sampler);
    subject_close(&watch->subject);
    free(watch);
}

static Watch *check_watch(lua_State *L) {
    return handle_check(L, 1, &SUBJECT);
}

/* nil, a message, and a word for the causes that the command has a remedy for. */
static int push_cause(lua_State *L, Status status) {
    static const struct {
        Status status;
        const char *word;
    } CAUSES[] = {{ESRCH, "gone"},
                  {EPERM, "denied"},
                  {ENOSYS, "denied"},
                  {STATUS_ALREADY_TRACED, "traced"},
                  {STATUS_FILE_TRUNCATED, "truncated"},
                  {STATUS_FILE_EMPTY, "truncated"},
                  {STATUS_NOT_A_CORE, "foreign"},
                  {STATUS_FILE_DAMAGED, "damaged"},
                  {STATUS_HEAP_UNREADABLE, "unreadable"}};
    push_failure(L, NULL, status);
    lua_pop(L, 1);
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++) {
        if (CAUSES[i].status == status) {
            lua_pushstring(L, CAUSES[i].word);
            return 3;
        }
    }
    return 2;
}

int subject_object_open(lua_State *L) {
    const char *path = lua_type(L, 1) == LUA_TSTRING ? check_path(L, 1) : NULL;
    lua_Integer process = path ? 0 : luaL_checkinteger(L, 1);
    Handle *handle = handle_push(L, &SUBJECT);
    Watch *watch = handle->object = calloc(1, sizeof *watch);
    if (!watch)
        return push_cause(L, ENOMEM);
    Target *target = &watch->subject.target;
    Status status =
        path ? target_open_core(path, target)
             : target_open_process(process == (pid_t)process ? (pid_t)process : -1, target);
    watch->subject.mirror.target = target;
    if (status)
        handle_close(handle);
    return status ? push_cause(L, status) : 1;
}

static int method_name(lua_State *L) {
    Target *target = &check_watch(L)->subject.target;
    target_refresh_name(target);
    lua_pushstring(L, target->name);
    return 1;
}

static int method_is_copy(lua_State *L) {
    lua_pushboolean(L, check_watch(L)->subject.target.is_copy);
    return 1;
}

static int method_lacked_room(lua_State *L) {
    lua_pushboolean(L, check_watch(L)->subject.mirror.lacked_room);
    return 1;
}

static int method_exists(lua_State *L) {
    lua_pushboolean(L, target_exists(&check_watch(L)->subject.target));
    return 1;
}

static int method_find_lua(lua_State *L) {
    Target *target = &check_watch(L)->subject.target;
    target_refresh(target);
    LuaSignature lua = target_find_lua(target, 0);
    if (!lua.found)
        return 0;
    lua_newtable(L);
    set_integer(L, "version", lua.version);
    set_integer(L, "release", lua.release);
    lua_pushboolean(L, lua.is_luajit);
    lua_setfield(L, -2, "is_luajit");
    return 1;
}

/* If only some states are wanted, the threads' stacks are scanned first. They lead to the states
 * that are in use, however large the heap is. */
static int method_search(lua_State *L) {
    Subject *subject = &check_watch(L)->subject;
    size_t enough = (size_t)luaL_optinteger(L, 2, LUA_MAXINTEGER);
    target_refresh(&subject->target);
    for (size_t i = 0; lua_isinteger(L, 2) && i < subject->target.threads.count; i++) {
        mirror_forget(&subject->mirror);
        finder_scan(&(Finder){0}, subject, &subject->target.threads.items[i], 0);
    }
    subject_search(subject, enough);
    push_integer(L, (int64_t)subject_count_open(subject));
    return 1;
}

static void push_state(lua_State *L, const ForeignState *state) {
    lua_newtable(L);
    set_integer(L, "number", (int64_t)state->number);
    set_integer(L, "version", state->reader->version);
    lua_pushfstring(L, "%p", (void *)state->main);
    lua_setfield(L, -2, "address");
}

static void append(lua_State *L) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static int method_states(lua_State *L) {
    Subject *subject = &check_watch(L)->subject;
    mirror_forget(&subject->mirror);
    lua_newtable(L);
    for (size_t i = 0; i < subject->states.count; i++) {
        ForeignState *state = subject->states.items[i];
        push_state(L, state);
        set_integer(L, "bytes", (int64_t)state->reader->heap_bytes(state));
        append(L);
    }
    return 1;
}

static int method_record(lua_State *L) {
    Watch *watch = check_watch(L);
    Options options = settings_open(L, 2, FOR_TIME, (const char *[]){"from_launch", NULL});
    Settings settings = settings_read(options, FOR_TIME);
    SamplerOptions chosen = {settings.values[SETTING_INTERVAL],
                             (size_t)settings.values[SETTING_DEPTH], settings.values[SETTING_CLOCK],
                             option_boolean(options, "from_launch", false)};
    if (!watch->sampler)
        watch->sampler = outside_sampler_new(&watch->subject, chosen);
    return push_outcome(L, NULL, watch->sampler ? STATUS_OK : ENOMEM);
}

static OutsideSampler *check_sampler(lua_State *L) {
    luaL_argcheck(L, check_watch(L)->sampler, 1, "it does not record");
    return check_watch(L)->sampler;
}

static int method_settle(lua_State *L) {
    outside_sampler_settle(check_sampler(L));
    return 0;
}

static int method_restart(lua_State *L) {
    outside_sampler_restart(check_sampler(L));
    return 0;
}

static int method_profiles(lua_State *L) {
    const OutsideSampler *sampler = check_sampler(L);
    const Subject *subject = &check_watch(L)->subject;
    Clock clock = (Clock)luaL_checkoption(L, 2, NULL, (const char *[]){"cpu", "wall", NULL});
    lua_newtable(L);
    for (size_t i = 0; i < subject->states.count; i++) {
        push_state(L, subject->states.items[i]);
        Handle *handle = profile_object_push(L);
        Profile *profile;
        Status status = outside_sampler_profile(sampler, subject->states.items[i], clock, &profile);
        if (status)
            return push_cause(L, status);
        profile_object_fill(L, handle, status, &profile);
        lua_setfield(L, -2, "result");
        append(L);
    }
    return 1;
}

static Status keep_snapshot(void *snapshots, ForeignState *state, Snapshot *snapshot,
                            const AddressList *threads) {
    (void)threads;
    ((Handle **)snapshots)[state->number - 1]->object = snapshot ? snapshot_retain(snapshot) : NULL;
    return snapshot ? STATUS_OK : STATUS_HEAP_UNREADABLE;
}

/* The handles are made first, since nothing may raise an error while the mirror is full. */
static int method_snapshots(lua_State *L) {
    Subject *subject = &check_watch(L)->subject;
    Options options = settings_open(L, 2, FOR_SNAPSHOTS, (const char *[]){"state", NULL});
    Settings settings = settings_read(options, FOR_SNAPSHOTS);
    StillRequest request = {(size_t)settings.values[SETTING_STRINGS],
                            (size_t)option_integer(options, "state", 0, 1, LUA_MAXINTEGER),
                            .use = keep_snapshot};
    Handle **handles = request.context =
        lua_newuserdatauv(L, subject->states.count * sizeof(void *), 0);
    lua_newtable(L);
    int unfilled = lua_gettop(L);
    for (size_t i = 0; i < subject->states.count; i++) {
        handles[i] = snapshot_object_push(L);
        append(L);
    }
    Status status = still_copy_capture(subject, &request);
    if (status)
        return push_cause(L, status);
    lua_newtable(L);
    for (size_t i = 0; i < subject->states.count; i++) {
        if (!handles[i]->object)
            continue;
        push_state(L, subject->states.items[i]);
        lua_rawgeti(L, unfilled, (lua_Integer)i + 1);
        lua_setfield(L, -2, "result");
        append(L);
    }
    return 1;
}

static int method_stacks(lua_State *L) {
    Options options =
        options_open(L, 2, (const char *[]){"locals", "state", "limit", "color", NULL});
    StackDump dump = {&check_watch(L)->subject, option_boolean(options, "locals", false),
                      (size_t)option_integer(options, "state", 0, 1, LUA_MAXINTEGER),
                      option_limit(options)};
    Styled styled = {stack_dump_write, &dump, {.colour = option_boolean(options, "color", false)}};
    Vec *text = push_scratch(L);
    Status status = stack_dump_take(&dump);
    if (!status)
        status = sink_run(sink_styled, &styled, sink_to_vec, text);
    stack_dump_free(&dump);
    if (status)
        return push_cause(L, status);
    lua_pushlstring(L, text->items, text->count);
    return 1;
}

/* For the sources in an HTML report. It lasts while the subject is open. */
static int method_use_files(lua_State *L) {
    const Target *target = &check_watch(L)->subject.target;
    small_files_use_directories(target->root, target->working_directory);
    return 0;
}

/* Returns when the next step is due, or INT64_MAX if none of them records any more. */
static int64_t step_all(lua_State *L, int64_t now) {
    int64_t next = INT64_MAX;
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
        OutsideSampler *sampler = ((Watch *)handle_check(L, -1, &SUBJECT))->sampler;
        lua_pop(L, 1);
        if (sampler && (outside_sampler_due(sampler) > now || outside_sampler_step(sampler)))
            next = smaller(next, outside_sampler_due(sampler));
    }
    lua_pop(L, 1);
    return next;
}

int subject_objects_sample(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    int64_t end = clock_monotonic() + (int64_t)(luaL_checknumber(L, 2) * (lua_Number)NS_PER_SECOND);
    for (int64_t now; !console_is_interrupted() && (now = clock_monotonic()) < end;)
        sleep_until(smaller(step_all(L, now), end));
    lua_pushboolean(L, console_is_interrupted());
    return 1;
}

static const luaL_Reg METHODS[] = {
    {"name", method_name},
    {"exists", method_exists},
    {"is_copy", method_is_copy},
    {"find_lua", method_find_lua},
    {"search", method_search},
    {"states", method_states},
    {"record", method_record},
    {"settle", method_settle},
    {"restart", method_restart},
    {"profiles", method_profiles},
    {"snapshots", method_snapshots},
    {"stacks", method_stacks},
    {"use_files", method_use_files},
    {"lacked_room", method_lacked_room},
    {NULL, NULL},
};

static const HandleType SUBJECT = {"lprof.subject", METHODS, NULL, release};

void subject_object_register(lua_State *L) {
    handle_register(L, &SUBJECT);
}
