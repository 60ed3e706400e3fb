/* A child process takes the snapshot, so that its collection does not run the program's finalizers
 * early. */
#include "agent/last_snapshot.h"

#include "agent/heap_look.h"
#include "agent/heap_watch.h"
#include "agent/snapshot_delivery.h"
#include "core/binding/options.h"
#include "core/binding/results.h"
#include "core/os/address_space.h"
#include "core/os/process.h"
#include "core/os/terminal.h"
#include "core/vm/collector.h"
#include "core/vm/frames.h"
#include "core/vm/heap.h"
#include "lheap/dump.h"
#include "lheap/snapshot_object.h"

#include <stdio.h>

static struct {
    Activity activity;
    Runtime *runtime; /* NULL in other modes */
    ProcessId process;
    HeapWatch watch;
    Delivery delivery;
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

typedef struct {
    lua_State *L;
    const lua_Debug *returning; /* or NULL */
    const char *why_late;       /* NULL while the script's locals are there */
} Ending;

enum { NOTE_SIZE = 512 };

static void spell_note(char note[NOTE_SIZE], const char *format, int64_t first, int64_t second) {
    ShortString sizes[] = {units_bytes(first), units_bytes(second)};
    (void)snprintf(note, NOTE_SIZE, format, (int)sizes[0].size, sizes[0].bytes, (int)sizes[1].size,
                   sizes[1].bytes);
}

static void before_look(HeapWatch *watch) {
    (void)watch;
}

static Status save_look(HeapWatch *watch, Occasion occasion, Snapshot *snapshot) {
    char note[NOTE_SIZE];
    if (occasion == OCCASION_NO_MEMORY)
        spell_note(note, "lprof: Lua was refused %.*s when it had %.*s\n", watch->wanted,
                   watch->bytes);
    else
        spell_note(note,
                   "lprof: the heap passed %.*s, and had %.*s with its garbage at this snapshot\n",
                   watch->above, watch->bytes);
    delivery_write(&last.delivery, snapshot, note, occasion == OCCASION_ABOVE);
    return STATUS_OK;
}

static void after_look(HeapWatch *watch, Occasion occasion, Status status) {
    (void)watch;
    heap_look_complain(occasion, status);
}

static bool show_progress(void *context, size_t done, size_t total) {
    enum { WORTH_SHOWING = 200000 };
    (void)context;
    if (total >= WORTH_SHOWING)
        (void)fprintf(stderr,
                      done < total ? "\rTaking a snapshot: %zu%%" : "\rAnalysing the snapshot...\r",
                      100 * done / total);
    return true;
}

static Status write_last(void *context) {
    const Ending *ending = context;
    const HeapWatch *watch = &last.watch;
    CaptureOptions options = watch->options;
    options.progress =
        !last.delivery.quiet && terminal_style(STANDARD_ERROR).width ? show_progress : NULL;
    options.at_exit = ending->why_late;
    if (SYSTEM_CAN_FORK)
        dump_isolate(ending->L);
    if (ending->returning)
        clear_temporaries(ending->L, ending->returning);
    Snapshot *snapshot = NULL;
    Status status = heap_look_last(watch, ending->L, options, &snapshot);
    char note[NOTE_SIZE] = "";
    if (watch->above > watch->highest && watch->above > (int64_t)vm_heap_bytes(ending->L))
        spell_note(note, "lprof: the heap never passed %.*s; the most that was seen is %.*s\n",
                   watch->above, watch->highest);
    if (ending->why_late)
        (void)snprintf(note + strlen(note), sizeof note - strlen(note),
                       "lprof: %s, so its top-level locals are gone by now\n", ending->why_late);
    if (!status)
        delivery_write(&last.delivery, snapshot, note, false);
    heap_look_done(snapshot);
    if (options.progress)
        (void)fprintf(stderr, "%30s\r", "");
    return status;
}

static Status write_in_child(Ending ending) {
    Child child;
    address_space_release();
    Status status = heap_look_aside(write_last, &ending, CHILD_KEEPS_ALL, &child);
    if (!status && child_ended(&child, true))
        status = child.status;
    return status == NOTHING_TO_SAVE ? STATUS_OK : status;
}

/* `ending.L` is NULL if the state is gone. */
static void take(Ending ending) {
    if (last.taken || last.process != process_id())
        return;
    last.taken = true;
    last.runtime->writing++;
    (void)fflush(stdout);
    Status status =
        ending.L && heap_look_wants_last(&last.watch) ? write_in_child(ending) : STATUS_OK;
    if (status)
        outputs_complain("the snapshot", status);
    last.lost = !delivery_conclude(&last.delivery) || status || (!ending.L && !last.watch.kept);
    heap_watch_stop(&last.watch);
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
        take((Ending){L, event});
    } else if (frame.c_function && frame.c_function == last.os_exit) {
        take((Ending){L});
    } else if (event->event == LUA_HOOKRET && frame.c_function &&
               frame.c_function == last.get_hook) {
        hide_hook(L);
    } else if (event->event == LUA_HOOKRET && frame.c_function) {
        heap_watch_check_allocator(&last.watch, L);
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
        take((Ending){L});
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

/* NULL unless the script's frames are gone. */
static const char *why_late(lua_State *main) {
    lua_Hook hook = lua_gethook(main);
    if (!vm_closing(main))
        return NULL;
    if ((hook && hook == last.runtime->hook.ours ? last.runtime->hook.displaced : hook) !=
        watch_calls)
        return "the script set a debug hook";
    return "the script ended in an error that no handler sees, such as a lack of memory";
}

/* Takes the snapshot if watch_calls has not, as when the script replaced our hook with its own. */
static void finish(Activity *activity) {
    lua_State *main = last.runtime->main;
    runtime_remove_activity(last.runtime, activity);
    if (last.script_call || last.watch.kept || !main)
        take((Ending){main, .why_late = main ? why_late(main) : NULL});
    heap_watch_stop(&last.watch);
}

static Span keep(Span text) {
    Bytes copy = {0};
    return sink_to_vec(&copy.any, text) ? span_of("") : bytes_span(&copy);
}

int last_snapshot_begin(lua_State *L) {
    lua_settop(L, 2);
    Options options = settings_open(L, 1, FOR_WATCHED_HEAPS, (const char *[]){"output", NULL});
    Settings settings = settings_read(options, FOR_WATCHED_HEAPS);
    static const HeapKeeper KEEPER = {before_look, save_look, after_look};
    Delivery *delivery = &last.delivery;
    last.watch = (HeapWatch){&KEEPER, .options = capture_options(settings)};
    last.watch.options.title = keep(settings.title);
    delivery->quiet = lua_isnil(L, 2);
    delivery->summary = snapshot_object_report(L, 2);
    delivery->summary.class_name = keep(delivery->summary.class_name);
    delivery->summary.text = keep(delivery->summary.text);
    delivery->summary.format = FORMAT_TEXT;
    Status status = option_outputs(options, heap_formats(false), &delivery->outputs);
    last.watch.keeping = delivery_can_be_repeated(delivery) ? KEEPS_BEST : KEEPS_FIRST;
    if (!status)
        status = delivery_open(delivery);
    if (!status)
        status = heap_watch_start(&last.watch, runtime_find(L), &settings);
    if (!status) {
        last.process = process_id();
        last.runtime = runtime_find(L);
        last.activity.finish = finish;
        runtime_add_activity(last.runtime, &last.activity);
    }
    return push_outcome(L, lua_tostring(L, -1), status);
}
