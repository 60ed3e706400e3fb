#include "lheap/dump_object.h"

#include "core/binding/handle.h"
#include "core/binding/results.h"
#include "core/os/file.h"
#include "core/os/process.h"
#include "core/runtime/recording/outputs.h"
#include "core/vm/collector.h"
#include "lheap/capture/tracker.h"

#include <errno.h>

static const HandleType DUMP;

typedef struct {
    Activity activity;
    Runtime *runtime; /* NULL once the child has ended */
    Child child;
    char *path;
    bool reported;
} Dump;

static bool has_ended(Dump *dump, bool wait) {
    if (dump->runtime && dump_fork_ended(&dump->child, dump->path, wait)) {
        runtime_remove_activity(dump->runtime, &dump->activity);
        dump->runtime = NULL;
    }
    return !dump->runtime;
}

static void finish(Activity *activity) {
    Dump *dump = (Dump *)activity;
    has_ended(dump, true);
    if (dump->child.status && !dump->reported && dump->child.parent == process_id())
        outputs_complain(dump->path, dump->child.status);
    dump->reported = true;
}

static void release(void *object) {
    Dump *dump = object;
    finish(&dump->activity);
    free(dump->path);
    free(dump);
}

int dump_object_start(const DumpRequest *request) {
    lua_State *L = request->L;
    const char *path = request->path;
    Runtime *runtime = runtime_find(L);
    if (runtime->closed)
        return push_failure(L, path, STATUS_STATE_CLOSING);
    Handle *handle = handle_push(L, &DUMP);
    Dump *dump = handle->object = calloc(1, sizeof *dump);
    if (dump)
        dump->path = file_absolute(path);
    Status status = dump && dump->path ? dump_fork(request, &dump->child) : errno;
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

/* A dropped handle must neither block nor leave a zombie. While the child runs, setting the
 * metatable again makes Lua call this finalizer in the next cycle too. */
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
