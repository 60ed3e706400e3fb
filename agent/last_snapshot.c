/* A child process takes the snapshot, so that its collection does not run the program's finalizers
 * early. */
#include "agent/last_snapshot.h"

#include "agent/heap_sites.h"
#include "agent/summary.h"
#include "core/binding/options.h"
#include "core/binding/results.h"
#include "core/vm/collector.h"
#include "core/vm/frames.h"
#include "lheap/dump.h"
#include "lheap/snapshot_object.h"

#include <stdio.h>
#include <unistd.h>

static struct {
    Activity activity;
    Runtime *runtime; /* NULL in other modes */
    pid_t process;
    CaptureOptions options;
    Recording *sites;
    Outputs outputs;
    HeapReport summary;
    bool quiet;
    bool taken;
    bool lost;
    const void *script_call;
    const void *os_exit;
    const void *get_hook;
    const void *load;
    lua_CFunction message_handler;
} last;

/* Stale values in the script's temporary registers would make garbage look alive. */
static void clear_temporaries(lua_State *L, const lua_Debug *frame) {
    const char *name;
    for (int index = 1; (name = lua_getlocal(L, frame, index)); index++) {
        lua_pop(L, 1);
        if (strcmp(name, VM_TEMPORARY_NAME) == 0) {
            lua_pushnil(L);
            lua_setlocal(L, frame, index);
        }
    }
}

/* Means that the child has already printed the error. */
enum { OUTPUT_FAILED = STATUS_WRITER_FAILED };

typedef struct {
    lua_State *L;
    const lua_Debug *returning; /* or NULL */
} Ending;

static bool show_progress(void *context, size_t done, size_t total) {
    enum { WORTH_SHOWING = 200000 };
    (void)context;
    if (total >= WORTH_SHOWING)
        (void)fprintf(stderr,
                      done < total ? "\rTaking a snapshot: %zu%%" : "\rAnalysing the snapshot...\r",
                      100 * done / total);
    return true;
}

static Status write_all(void *context) {
    const Ending *ending = context;
    dump_isolate(ending->L);
    if (ending->returning)
        clear_temporaries(ending->L, ending->returning);
    Status status = capture(ending->L, &last.options, &last.summary.snapshot);
    bool written = true;
    for (size_t i = 0; i < last.outputs.count && !status; i++) {
        const Output *output = &last.outputs.items[i];
        Status failure = outputs_save(
            output, heap_write, &(HeapReport){last.summary.snapshot, .format = output->format});
        if (failure)
            outputs_complain(output->path, failure);
        written = written && !failure;
    }
    if (last.options.progress)
        (void)fprintf(stderr, "%30s\r", "");
    if (!status && !last.quiet)
        summary_print(heap_write, &last.summary, written ? &last.outputs : NULL);
    return status || written ? status : OUTPUT_FAILED;
}

static void take(lua_State *L, const lua_Debug *returning) {
    if (last.taken || last.process != getpid())
        return;
    last.taken = true;
    last.runtime->writing++;
    (void)fflush(stdout);
    Child child;
    Status status = child_start(write_all, &(Ending){L, returning}, CHILD_KEEPS_ALL, &child);
    if (!status && child_ended(&child, true))
        status = child.status;
    if (status && status != OUTPUT_FAILED)
        outputs_complain("the snapshot", status);
    last.lost = status;
    last.runtime->writing--;
}

bool last_snapshot_is_lost(void) {
    return last.lost;
}

/* A script that saves and restores the hook could not restore ours, so it is told that it has none.
 * The results of debug.gethook are on top of the stack, and a C hook shows as a string. */
static void hide_hook(lua_State *L) {
    enum { RESULTS = 3 };
    if (lua_gettop(L) < RESULTS || lua_type(L, -RESULTS) != LUA_TSTRING)
        return;
    lua_pop(L, RESULTS);
    lua_settop(L, lua_gettop(L) + RESULTS);
}

static void watch_calls(lua_State *L, lua_Debug *event) {
    FrameWalk walk = vm_walk_thread(L);
    Frame frame;
    if (!vm_next_frame(&walk, &frame))
        return;
    if (event->event == LUA_HOOKRET && frame.call == last.script_call) {
        lua_sethook(L, NULL, 0, 0);
        take(L, event);
    } else if (frame.c_function && frame.c_function == last.os_exit) {
        take(L, NULL);
    } else if (event->event == LUA_HOOKRET && frame.c_function &&
               frame.c_function == last.get_hook) {
        hide_hook(L);
    }
}

/* `load` catches its reader's errors, but leaves the message handler in place. */
static bool is_inside_load(const lua_State *L) {
    FrameWalk walk = vm_walk_thread(L);
    for (Frame frame; vm_next_frame(&walk, &frame);) {
        if (frame.c_function && frame.c_function == last.load)
            return true;
    }
    return false;
}

/* Calls the interpreter's message handler directly, so that the traceback gains no frame. */
static int handle_error(lua_State *L) {
    if (!is_inside_load(L))
        take(L, NULL);
    return last.message_handler(L);
}

static const void *find_builtin(const lua_State *L, const char *module, const char *name) {
    Value found = vm_field(vm_field(vm_field(vm_registry(L), LUA_LOADED_TABLE), module), name);
    return vm_type(found) == LUA_TFUNCTION ? vm_function_code(found) : NULL;
}

/* The interpreter's message handler is the last C function that its frame holds. */
static void wrap_message_handler(lua_State *L) {
    RoomyDebug caller;
    int found = 0;
    for (int index = 1; lua_getstack(L, 1, &caller.frame) && lua_getlocal(L, &caller.frame, index);
         index++) {
        if (lua_iscfunction(L, -1)) {
            last.message_handler = lua_tocfunction(L, -1);
            found = index;
        }
        lua_pop(L, 1);
    }
    if (found) {
        lua_pushcfunction(L, handle_error);
        lua_setlocal(L, &caller.frame, found);
    }
}

void last_snapshot_watch(lua_State *L) {
    FrameWalk walk = vm_walk_thread(L);
    Frame script;
    if (!last.runtime || !vm_next_frame(&walk, &script))
        return;
    last.script_call = script.call;
    last.os_exit = find_builtin(L, "os", "exit");
    last.get_hook = find_builtin(L, "debug", "gethook");
    last.load = find_builtin(L, LUA_GNAME, "load");
    wrap_message_handler(L);
    lua_sethook(L, watch_calls, LUA_MASKCALL | LUA_MASKRET, 0);
}

/* For a script that has set a hook of its own, or ends in some other way. */
static void finish(Activity *activity) {
    runtime_remove_activity(last.runtime, activity);
    if (!last.runtime->main)
        last.lost = true;
    else if (!last.taken && !last.quiet && vm_closing(last.runtime->main))
        (void)fputs("lprof: the script set a debug hook, so its top-level locals are gone by now\n",
                    stderr);
    if (last.script_call && last.runtime->main)
        take(last.runtime->main, NULL);
    heap_sites_stop(&last.sites);
}

static Span keep(Span text) {
    Bytes copy = {0};
    return sink_to_vec(&copy.any, text) ? span_of("") : bytes_span(&copy);
}

int last_snapshot_begin(lua_State *L) {
    lua_settop(L, 2);
    Options options = settings_open(L, 1, FOR_WATCHED_HEAPS, (const char *[]){"output", NULL});
    Settings settings = settings_read(options, FOR_WATCHED_HEAPS);
    last.options = capture_options(settings);
    last.options.title = keep(last.options.title);
    last.quiet = lua_isnil(L, 2);
    last.summary = snapshot_object_report(L, 2);
    last.summary.class_name = keep(last.summary.class_name);
    last.summary.format = FORMAT_TEXT;
    last.options.progress = !last.quiet && isatty(STDERR_FILENO) ? show_progress : NULL;
    Status status = option_outputs(options, heap_formats(false), &last.outputs);
    if (!status)
        status = heap_sites_start(runtime_find(L), &settings, &last.sites);
    if (!status) {
        last.process = getpid();
        last.runtime = runtime_find(L);
        last.activity.finish = finish;
        runtime_add_activity(last.runtime, &last.activity);
    }
    return push_outcome(L, lua_tostring(L, -1), status);
}
