/* A host that uses all of release 0.1's C API. It is built with that release's lprof.h, which is
 * beside it, and with the present one. It runs in an empty directory. */
#include <lprof.h>

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

/* The header does not name these codes, but a host can compare them. */
enum { CANCELLED = -13, BAD_OPTION = -17, BAD_FORMAT = -18, WRITER_FAILED = -19 };

/* Options with rubbish after them, which a library that reads too far takes for its new fields. */
#define FENCED(type)                                                                               \
    struct {                                                                                       \
        type options;                                                                              \
        unsigned char rubbish[64];                                                                 \
    } fenced;                                                                                      \
    memset(&fenced, 0xA5, sizeof fenced)

static void check(int holds, const char *text, int line) {
    if (!holds) {
        (void)fprintf(stderr, "line %d: %s\n", line, text);
        exit(1);
    }
}

static void run(lua_State *L, const char *source) {
    if (luaL_dostring(L, source)) {
        (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(1);
    }
}

static lua_State *new_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    CHECK(lprof_openlibs(L) == 0);
    run(L, "assert(not lprof and package.loaded.lprof and package.loaded.lalloc)\n"
           "lprof, lheap, checks = require 'lprof', package.loaded.lheap, require 'checks'\n"
           "has, same, find = checks.has, checks.same, checks.find\n"
           "work = load(checks.WORK, '@work.lua')()\n"
           "package.loaded.work = work");
    return L;
}

static int append(void *buffer, const void *bytes, size_t size) {
    luaL_addlstring(buffer, bytes, size);
    return 0;
}

static int refuse(void *ud, const void *bytes, size_t size) {
    (void)ud, (void)bytes, (void)size;
    return 1;
}

static void record_time(lua_State *L, size_t size) {
    FENCED(lprof_CpuOptions);
    fenced.options = (lprof_CpuOptions){.size = size,
                                        .title = "timed",
                                        .interval = 0.002,
                                        .clock = "wall",
                                        .depth = 3,
                                        .native = 1,
                                        .timeline = 1,
                                        .slow_frames = 0.001,
                                        .output = "time.lprof"};
    lprof_Recording *recording;
    CHECK(lprof_start_cpu(L, &fenced.options, &recording) == 0);
    run(L, "local function descend(levels)\n"
           "  if levels > 0 then descend(levels - 1) else work.parse(0.05) end\n"
           "end\n"
           "descend(50)");
    lprof_frame(L);
    CHECK(lprof_stop(recording, NULL) == 0);
    run(L, "local profile = assert(lprof.load('time.lprof'))\n"
           "has({ title = 'timed', interval = 0.002, clock = 'wall' }, profile:info())\n"
           "has({ slow_frames = 0.001, frames = 1 }, profile:info())\n"
           "assert(#profile:timeline() > 0 and find(profile:functions(), 'native', 'kind'))\n"
           "assert(find(profile:functions(), '(truncated)'))\n"
           "assert(os.remove('time.lprof'))");
}

static void record_allocations(lua_State *L, size_t size) {
    FENCED(lprof_AllocOptions);
    fenced.options = (lprof_AllocOptions){.size = size,
                                          .title = "sampled",
                                          .sample_bytes = 8,
                                          .depth = 2,
                                          .slow_frames = 0.001,
                                          .output = "alloc.lprof"};
    lprof_Recording *recording;
    CHECK(lprof_start_alloc(L, &fenced.options, &recording) == 0);
    run(L, "work.descend(50) work.burn(0.002)");
    lprof_frame(L);
    CHECK(lprof_stop(recording, NULL) == 0);
    run(L, "local profile = assert(lprof.load('alloc.lprof'))\n"
           "has({ title = 'sampled', sample_bytes = 8, slow_frames = 0.001 }, profile:info())\n"
           "assert(find(profile:functions(), '(truncated)'))\n"
           "assert(os.remove('alloc.lprof'))");
}

static int count_calls(void *calls, size_t done, size_t total) {
    *(int *)calls += done <= total;
    return 0;
}

static int cancel(void *ud, size_t done, size_t total) {
    (void)ud, (void)done, (void)total;
    return 1;
}

static void save_snapshot(lua_State *L, const lprof_HeapOptions *options) {
    lprof_Result *result;
    CHECK(lprof_snapshot(L, options, &result) == 0);
    CHECK(lprof_save(result, "heap.lprof") == 0);
    lprof_free(result);
    run(L, "snapshot = assert(lheap.load('heap.lprof'))\n"
           "text = snapshot:objects({ class = 'string' })[1].name\n"
           "garbage = #snapshot:objects({ class = 'Garbage' })");
}

static void take_snapshots(lua_State *L, size_t size) {
    int calls = 0;
    FENCED(lprof_HeapOptions);
    fenced.options = (lprof_HeapOptions){.size = size,
                                         .title = "heap",
                                         .collect = LPROF_OFF,
                                         .strings = 5,
                                         .progress = count_calls,
                                         .progress_ud = &calls};
    run(L, "TEXT = ('s'):rep(50000) collectgarbage() collectgarbage('stop')\n"
           "setmetatable({}, { __name = 'Garbage' })");
    save_snapshot(L, &fenced.options);
    CHECK(calls > 0);
    run(L, "same({ 'heap', 'sssss', 1 }, { snapshot:info().title, text, garbage })");
    save_snapshot(L, NULL);
    run(L, "same({ 64, 0 }, { #text, garbage }) collectgarbage('restart')");
    fenced.options.strings = LPROF_OFF;
    save_snapshot(L, &fenced.options);
    run(L, "same('', text)");

    lprof_Result *result;
    fenced.options.progress = cancel;
    CHECK(lprof_snapshot(L, &fenced.options, &result) == CANCELLED && !result);
}

static void describe_owners(lua_State *L) {
    lua_newtable(L);
    CHECK(lprof_set_owner(L, "mod", "mods/", -1) == 0);
    CHECK(lprof_set_owner(L, "tool", "tools/", 0) == 0);
    CHECK(lprof_set_external(L, -1, 5000) == 0);
    lua_setglobal(L, "SANDBOX");
    lua_newtable(L);
    CHECK(lprof_set_owner(L, "guest", NULL, lua_gettop(L)) == 0);
    lua_setglobal(L, "GUEST");
    run(L, "local owners = lheap.snapshot():owners()\n"
           "has({ count = 1, external = 5000 }, find(owners, 'mod'))\n"
           "has({ count = 1, external = 0 }, find(owners, 'guest'))\n"
           "local profile = require('lalloc').run(load('return {}', '@tools/saw.lua'))\n"
           "assert(find(profile:owners(), 'tool').self >= checks.TABLE_BYTES)");
}

static void *burn_on_worker(void *L) {
    CHECK(lprof_attach_thread(L) == 0);
    run(L, "work.burn(0.05)");
    return NULL;
}

/* The recordings are of another state, and outlive it. */
static void outlive_a_state(lua_State *L) {
    lua_State *other = new_state();
    lprof_Recording *recording;
    lprof_CpuOptions options = {.size = sizeof options, .output = "closing.lprof"};
    CHECK(lprof_start_cpu(other, &options, NULL) == 0);
    CHECK(lprof_start_alloc(other, NULL, &recording) == 0);
    run(other, "work.churn(100)");
    pthread_t worker;
    CHECK(!pthread_create(&worker, NULL, burn_on_worker, other) && !pthread_join(worker, NULL));
    lua_close(other);

    lprof_Result *result;
    luaL_Buffer buffer;
    CHECK(lprof_stop(recording, &result) == 0);
    luaL_buffinit(L, &buffer);
    CHECK(lprof_write(result, "folded", append, &buffer) == 0);
    luaL_pushresult(&buffer);
    lua_setglobal(L, "folded");
    run(L, "checks.contains(('work.churn (work.lua:5) %d\\n'):format(100 * checks.TABLE_BYTES), "
           "folded)\n"
           "local profile = assert(lprof.load('closing.lprof'))\n"
           "has({ clock = 'cpu', interval = 0.001 }, profile:info())\n"
           "assert(find(profile:functions(), 'work.burn').self > 0.02)");

    CHECK(lprof_write(result, "sundial", refuse, NULL) == BAD_FORMAT);
    CHECK(lprof_write(result, "text", refuse, NULL) == WRITER_FAILED);
    CHECK(lprof_save(result, "no/x.lprof") == ENOENT);
    lprof_free(result);
}

static void fail(lua_State *L) {
    lprof_Recording *recording;
    lprof_CpuOptions options = {.size = sizeof options, .clock = "sundial"};
    CHECK(lprof_start_cpu(L, &options, &recording) == BAD_OPTION && !recording);
    CHECK(strstr(lprof_strerror(BAD_OPTION), "option") != NULL);
    CHECK(strcmp(lprof_strerror(ENOENT), strerror(ENOENT)) == 0);
}

static void open_without_libraries(void) {
    lua_State *L = luaL_newstate();
    luaL_requiref(L, "lprof", luaopen_lprof, 1);
    luaL_requiref(L, "lheap", luaopen_lheap, 1);
    luaL_requiref(L, "lalloc", luaopen_lalloc, 1);
    run(L, "return lprof.start():stop():info().kind .. lalloc.start():stop():info().kind\n"
           "  .. lheap.snapshot({ title = 'heap' }):info().title");
    CHECK(strcmp(lua_tostring(L, -1), "cpuallocheap") == 0);
    lua_close(L);
}

int main(void) {
    lua_State *L = new_state();
    /* A size of 0 stands for that of release 0.1. */
    for (size_t is_set = 0; is_set <= 1; is_set++) {
        record_time(L, is_set * sizeof(lprof_CpuOptions));
        record_allocations(L, is_set * sizeof(lprof_AllocOptions));
        take_snapshots(L, is_set * sizeof(lprof_HeapOptions));
    }
    describe_owners(L);
    outlive_a_state(L);
    fail(L);
    lua_close(L);
    open_without_libraries();
    printf("passed, with options of %zu bytes\n", sizeof(lprof_CpuOptions));
    return 0;
}
