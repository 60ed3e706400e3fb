/* The C half of `lprof run`, and the module that is private to the command.
 *
 * The command replaces itself with a fresh interpreter that starts a recording and then runs the
 * script in the ordinary way. So arguments, tracebacks and exit status are the interpreter's own.
 */
#include "agent/auto_dump.h"
#include "agent/last_snapshot.h"
#include "agent/mode.h"
#include "agent/summary.h"
#include "agent/termination.h"
#include "core/binding/profile_object.h"
#include "core/binding/report_options.h"
#include "core/os/file.h"
#include "core/os/last_words.h"
#include "core/os/process.h"
#include "lalloc/module.h"
#include "lprof/module.h"

#include <math.h>
#include <stdio.h>

/* The command profiles one state in a process of its own. */
static struct {
    Activity activity;
    Runtime *runtime; /* NULL once it has finished */
    ProcessId process;
    bool owes_profile;
    bool quiet;
    bool is_followed; /* the result is one part of a report on threads and children too */
    Report summary;
} launch;

/* The interpreter installs its handler of Ctrl-C just before it calls the script, so ours goes in
 * here. The interpreter's cannot stop a coroutine, so users press Ctrl-C again, and the results
 * must be written then. */
static void on_script_start(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    last_snapshot_watch(L);
    last_words_at_second_interrupt();
}

static void on_stop(const Recording *recording) {
    launch.owes_profile = recording->failed_output;
    launch.summary.profile = recording->result;
    if (!launch.quiet)
        summary_print(profile_write, &launch.summary,
                      recording->failed_output ? NULL : &recording->outputs);
}

static int begin_recording(lua_State *L, Starter start) {
    Recording *recording = start(L, 1);
    if (!recording)
        return 3;
    int handle = lua_gettop(L);
    launch.summary = option_summary(L, 2, recording->facts.kind);
    lua_settop(L, handle);
    launch.quiet = lua_isnil(L, 2);
    launch.owes_profile = true;
    recording->on_stop = on_stop;
    recording->options.pooled = launch.is_followed;
    return 1;
}

/* It is the oldest activity, and so the last to end. */
static void finish(Activity *activity) {
    runtime_remove_activity(launch.runtime, activity);
    termination_unwatch(launch.runtime);
    launch.runtime = NULL;
}

static int check_outputs(void) {
    enum { OUTPUT_LOST = 2 };
    if (launch.process != process_id())
        return 0;
    if (launch.runtime && runtime_is_on(launch.runtime, thread_self()) && !launch.runtime->busy)
        runtime_finish_at_exit(launch.runtime);
    return launch.owes_profile || last_snapshot_is_lost() ? OUTPUT_LOST : 0;
}

/* begin(options, summary, mode, is_followed): `summary` has the options of a text report, or is nil
 * for none. */
static int begin(lua_State *L) {
    Purpose purpose = check_mode(L, 3);
    launch.runtime = runtime_find(L);
    launch.is_followed = lua_toboolean(L, 4);
    lua_settop(L, 3);
    if (launch.runtime->leave_follower)
        launch.runtime->leave_follower(launch.runtime);
    launch.process = process_id();
    launch.activity.finish = finish;
    runtime_add_activity(launch.runtime, &launch.activity);
    process_decide_exit_status(check_outputs);
    termination_watch(launch.runtime);
    Starter start = purpose == FOR_ALLOCATIONS ? start_tracking : start_sampling;
    int results = purpose == FOR_WATCHED_HEAPS ? last_snapshot_begin(L) : begin_recording(L, start);
    if (results == 1 && !lua_gethook(L))
        lua_sethook(L, on_script_start, LUA_MASKCALL, 0);
    return results;
}

/* restart(argv0, ...) runs this same interpreter in place of the process. */
static int restart(lua_State *L) {
    int count = lua_gettop(L);
    const char **arguments = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *arguments, 0);
    for (int i = 0; i < count; i++)
        arguments[i] = luaL_checkstring(L, i + 1);
    arguments[count] = NULL;
    return push_failure(L, arguments[0], process_replace(arguments));
}

/* terminal(descriptor) gives its width and whether to use colour; nothing if it is no terminal. */
static int terminal(lua_State *L) {
    TextStyle style = terminal_style((int)luaL_checkinteger(L, 1));
    lua_pushinteger(L, (lua_Integer)style.width);
    lua_pushboolean(L, style.colour);
    return style.width ? 2 : 0;
}

/* file_size(path) gives the size, or 0 for anything but a regular file, and whether the file is a
 * stream, which can be read only once. */
static int file_size(lua_State *L) {
    FileFacts file = file_facts(luaL_checkstring(L, 1));
    push_integer(L, file.kind == FILE_REGULAR ? file.size : 0);
    lua_pushboolean(L, file.kind == FILE_SPECIAL);
    return 2;
}

/* spell(amount, unit) gives it as reports do. The unit is "time", in seconds, "count" or "bytes".
 */
static int spell(lua_State *L) {
    static const char *const UNITS[] = {
        [UNIT_NANOSECONDS] = "time", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", NULL};
    Unit unit = (Unit)luaL_checkoption(L, 2, NULL, UNITS);
    double amount =
        (double)luaL_checknumber(L, 1) * (unit == UNIT_NANOSECONDS ? (double)NS_PER_SECOND : 1);
    ShortString words = unit_spelling(unit)(llround(fmax(fmin(amount, 1e18), -1e18)));
    lua_pushlstring(L, words.bytes, words.size);
    return 1;
}

/* So that a failed check's exit status is not replaced by SIGPIPE under `| head`. */
static int claim_output(lua_State *L) {
    (void)L;
    process_claim_output();
    return 0;
}

static int die_of_interrupts(lua_State *L) {
    (void)L;
    process_die_of_interrupts();
    return 0;
}

static int push_and_free(lua_State *L, char *text) {
    lua_pushstring(L, text);
    free(text);
    return 1;
}

/* These two give text in UTF-8, where Lua's own `os.getenv` and `arg` would lose letters. */
static int variable(lua_State *L) {
    return push_and_free(L, process_variable(luaL_checkstring(L, 1)));
}

static int exact_word(lua_State *L) {
    return push_and_free(
        L, process_exact_word((size_t)luaL_checkinteger(L, 1), luaL_checkstring(L, 2)));
}

int luaopen_lprof_launch(lua_State *L);

EXPORTED int luaopen_lprof_launch(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"begin", begin},
                                         {"restart", restart},
                                         {"terminal", terminal},
                                         {"watch", auto_dump_begin},
                                         {"file_size", file_size},
                                         {"spell", spell},
                                         {"claim_output", claim_output},
                                         {"die_of_interrupts", die_of_interrupts},
                                         {"variable", variable},
                                         {"exact_word", exact_word},
                                         {NULL, NULL}};
    runtime_open(L, luaopen_lprof_launch);
    recording_object_register(L);
    lua_newtable(L);
    runtime_set_functions(L, FUNCTIONS, 0);
    settings_push_descriptions(L);
    lua_setfield(L, -2, "settings");
    lua_pushboolean(L, SYSTEM_READS_OTHERS);
    lua_setfield(L, -2, "reads_other_processes");
    return 1;
}
