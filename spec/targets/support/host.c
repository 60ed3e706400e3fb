/* A host with liblprof.a, for every target. Each state runs SCRIPT with its number, from 1, and
 * leaves its result in DIRECTORY/NUMBER.lprof. It prints a line of its own figures for each.
 * usage: host threads|abandon|heap SCRIPT DIRECTORY */
#include "portable.h"

#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../hosts/any_lua.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

typedef struct {
    int number;
    int leaves_recording;
    lua_State *L;
    lprof_Recording *recording;
    long long live_bytes;
    double seconds;
#ifdef _WIN32
    HANDLE thread;
#else
    pthread_t thread;
#endif
} Worker;

static const char *script, *directory;

static void fail(const char *message) {
    (void)fprintf(stderr, "host: %s\n", message);
    exit(1);
}

static void check(int code) {
    if (code)
        fail(lprof_last_error());
}

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    Worker *worker = context;
    worker->live_bytes += (long long)size - (long long)(block ? old_size : 0);
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

static void open_state(Worker *worker) {
    worker->L = lua_newstate(allocate, worker);
    luaL_openlibs(worker->L);
    luaL_requiref(worker->L, "portable", luaopen_portable, 0);
    lua_pop(worker->L, 1);
    check(lprof_openlibs(worker->L));
}

static void run_script(Worker *worker) {
    if (luaL_loadfile(worker->L, script))
        fail(lua_tostring(worker->L, -1));
    lua_pushinteger(worker->L, worker->number);
    if (lua_pcall(worker->L, 1, 0, 0))
        fail(lua_tostring(worker->L, -1));
}

static void save_and_close(Worker *worker, lprof_Result *result) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%d.lprof", directory, worker->number);
    check(lprof_save(result, path));
    lprof_free(result);
    lua_close(worker->L);
    if (worker->live_bytes)
        fail("the closed state still has memory");
}

static void finish(Worker *worker) {
    lprof_Result *profile;
    check(lprof_stop(worker->recording, &profile));
    save_and_close(worker, profile);
}

static void *work(void *context) {
    Worker *worker = context;
    open_state(worker);
    check(lprof_start_cpu(worker->L, NULL, &worker->recording));
    double began = thread_seconds();
    run_script(worker);
    worker->seconds = thread_seconds() - began;
    if (!worker->leaves_recording)
        finish(worker);
    return NULL;
}

#ifdef _WIN32
static DWORD WINAPI work_on_windows(void *worker) {
    work(worker);
    return 0;
}

static void start(Worker *worker) {
    worker->thread = CreateThread(NULL, 0, work_on_windows, worker, 0, NULL);
    if (!worker->thread)
        fail("no thread");
}

static void join(Worker *worker) {
    WaitForSingleObject(worker->thread, INFINITE);
    CloseHandle(worker->thread);
}
#else
static void start(Worker *worker) {
    if (pthread_create(&worker->thread, NULL, work, worker))
        fail("no thread");
}

static void join(Worker *worker) {
    pthread_join(worker->thread, NULL);
}
#endif

static void record_threads(void) {
    Worker workers[] = {{.number = 1}, {.number = 2}, {.number = 3}};
    for (int i = 0; i < 3; i++)
        start(&workers[i]);
    for (int i = 0; i < 3; i++) {
        join(&workers[i]);
        printf("%f\n", workers[i].seconds);
    }
}

/* The first thread ends while it is recorded. The second may get its id, its stack or its timer. */
static void abandon_recording(void) {
    Worker workers[] = {{.number = 1, .leaves_recording = 1}, {.number = 2}};
    for (int i = 0; i < 2; i++) {
        start(&workers[i]);
        join(&workers[i]);
        printf("%f\n", workers[i].seconds);
    }
    finish(&workers[0]);
}

static int note_live_bytes(void *context, size_t done, size_t total) {
    (void)done;
    (void)total;
    Worker *worker = context;
    printf("%lld\n", worker->live_bytes);
    return 0;
}

static void take_snapshot(void) {
    Worker worker = {.number = 1};
    open_state(&worker);
    run_script(&worker);
    lprof_HeapOptions options = {
        .size = sizeof options, .progress = note_live_bytes, .progress_ud = &worker};
    lprof_Result *snapshot;
    check(lprof_snapshot(worker.L, &options, &snapshot));
    save_and_close(&worker, snapshot);
}

int main(int count, char **arguments) {
    if (count != 4)
        fail("usage: host threads|abandon|heap SCRIPT DIRECTORY");
    script = arguments[2];
    directory = arguments[3];
    if (strcmp(arguments[1], "threads") == 0)
        record_threads();
    else if (strcmp(arguments[1], "abandon") == 0)
        abandon_recording();
    else
        take_snapshot();
    return 0;
}
