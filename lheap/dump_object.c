#include "lheap/dump_object.h"

#include "core/base/file.h"
#include "core/binding/handle.h"
#include "core/binding/results.h"
#include "core/os/child.h"
#include "core/runtime/recording/outputs.h"
#include "core/vm/collector.h"
#include "lheap/capture/tracker.h"
#include "lheap/export/report.h"

#include <errno.h>
#include <unistd.h>

static const HandleType DUMP;

typedef struct {
    Activity activity;
    Runtime *runtime; /* NULL once the child has ended */
    Child child;
    char *path;
    bool reported;
} Dump;

typedef struct {
    lua_State *L;
    const CaptureOptions *options;
    const char *path;
    Format format;
} Job;

Status dump_now(lua_State *L, const CaptureOptions *options, const char *path, Format format) {
    HeapReport report = {.format = format};
    Status status = capture(L, options, &report.snapshot);
    if (!status)
        status = file_save(path, heap_write, &report);
    snapshot_release(report.snapshot);
    return status;
}

static Status do_job(void *context) {
    const Job *job = context;
    capture_isolate(job->L);
    return dump_now(job->L, job->options, job->path, job->format);
}

static bool has_ended(Dump *dump, bool wait) {
    if (dump->runtime && child_ended(&dump->child, wait)) {
        runtime_remove_activity(dump->runtime, &dump->activity);
        dump->runtime = NULL;
        if (dump->child.status == STATUS_CHILD_DIED)
            file_discard(dump->path, dump->child.process);
    }
    return !dump->runtime;
}

static void finish(Activity *activity) {
    Dump *dump = (Dump *)activity;
    has_ended(dump, true);
    if (dump->child.status && !dump->reported && dump->child.parent == getpid())
        outputs_complain(dump->path, dump->child.status);
    dump->reported = true;
}

static void release(void *object) {
    Dump *dump = object;
    finish(&dump->activity);
    free(dump->path);
    free(dump);
}

int dump_object_start(lua_State *L, const CaptureOptions *options, const char *path,
                      Format format) {
    Runtime *runtime = runtime_find(L);
    if (runtime->closed)
        return push_failure(L, path, STATUS_STATE_CLOSING);
    Handle *handle = handle_push(L, &DUMP);
    Dump *dump = handle->object = calloc(1, sizeof *dump);
    if (dump)
        dump->path = file_absolute(path);
    Status status = dump && dump->path ? child_start(do_job, &(Job){L, options, path, format},
                                                     file_descriptor_of(path), &dump->child)
                                       : errno;
    if (status || !dump) {
        handle_close(handle);
        return push_failure(L, path, status);
    }
    tracker_skip(runtime);
    dump->runtime = runtime;
    dump->activity.finish = finish;
    runtime_add_activity(runtime, &dump->activity);
    return 1;
}

static int method_done(lua_State *L) {
    lua_pushboolean(L, has_ended(handle_check(L, 1, &DUMP), false));
    return 1;
}

static int method_wait(lua_State *L) {
    Dump *dump = handle_check(L, 1, &DUMP);
    has_ended(dump, true);
    dump->reported = true;
    return push_outcome(L, dump->path, dump->child.status);
}

/* A dropped handle must neither block nor leave a zombie, so it comes back in each cycle. */
static int metamethod_gc(lua_State *L) {
    Handle *handle = handle_at(L, 1, &DUMP);
    if (!handle->object || has_ended(handle->object, vm_closing(L))) {
        handle_close(handle);
    } else {
        lua_getmetatable(L, 1);
        lua_setmetatable(L, 1);
    }
    return 0;
}

static const luaL_Reg METHODS[] = {{"done", method_done}, {"wait", method_wait}, {NULL, NULL}};
static const luaL_Reg METAMETHODS[] = {{"__gc", metamethod_gc}, {NULL, NULL}};
static const HandleType DUMP = {"lheap.dump", METHODS, METAMETHODS, release};

void dump_object_register(lua_State *L) {
    handle_register(L, &DUMP);
}
