/* The C half of `lprof run`, and the module that is private to the command.
 *
 * The command replaces itself with a fresh interpreter that starts a recording and then runs the
 * script in the ordinary way. So arguments, tracebacks and exit status are the interpreter's own.
 */
#include "agent/auto_dump.h"
#include "agent/follower.h"
#include "agent/last_snapshot.h"
#include "agent/summary.h"
#include "agent/termination.h"
#include "core/binding/profile_object.h"
#include "core/binding/report_options.h"
#include "lalloc/module.h"
#include "lprof/module.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The command profiles one state in a process of its own. */
static struct {
    Activity activity;
    Runtime *runtime; /* NULL once it has finished */
    pid_t process;
    bool owes_profile;
    bool quiet;
    bool is_followed; /* the result is one part of a report on threads and children too */
    Report summary;
    void (*interpreters_handler)(int);
} launch;

static void handle_interrupt(int number, siginfo_t *signal, void *context);

static void catch_interrupt(void) {
    struct sigaction action = {.sa_sigaction = handle_interrupt,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
}

/* The interpreter's handler cannot stop a coroutine, and leaves the second Ctrl-C to kill the
 * process. On that second one, we write the profile first. */
static void handle_interrupt(int number, siginfo_t *signal, void *context) {
    (void)signal;
    int saved_errno = errno;
    if (launch.interpreters_handler) {
        launch.interpreters_handler(number);
        launch.interpreters_handler = NULL;
        catch_interrupt();
    } else {
        termination_request(SIGINT, context);
    }
    errno = saved_errno;
}

/* The interpreter installs its handler just before it calls the script. */
static void on_script_start(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    last_snapshot_watch(L);
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        launch.interpreters_handler = action.sa_handler;
        catch_interrupt();
    }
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

/* glibc lets an exit handler call exit again, here to change the status, and still runs the
 * remaining handlers. */
static void check_outputs(int status, void *context) {
    enum { OUTPUT_LOST = 2 };
    (void)context;
    if (launch.process != getpid())
        return;
    if (launch.runtime && runtime_is_on(launch.runtime, pthread_self()) && !launch.runtime->busy)
        runtime_finish_at_exit(launch.runtime);
    if ((status & 0xFF) == 0 && (launch.owes_profile || last_snapshot_is_lost()))
        exit(OUTPUT_LOST);
}

/* begin(options, summary, mode, is_followed): `summary` has the options of a text report, or is nil
 * for none. */
static int begin(lua_State *L) {
    Span mode = span_of(luaL_checkstring(L, 3));
    launch.runtime = runtime_find(L);
    launch.is_followed = lua_toboolean(L, 4);
    lua_settop(L, 3);
    follower_abandon(launch.runtime);
    launch.process = getpid();
    launch.activity.finish = finish;
    runtime_add_activity(launch.runtime, &launch.activity);
    on_exit(check_outputs, NULL);
    termination_watch(launch.runtime);
    Starter start = span_is(mode, "alloc") ? start_tracking : start_sampling;
    int results = span_is(mode, "heap") ? last_snapshot_begin(L) : begin_recording(L, start);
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
    execvp(arguments[0], (char *const *)arguments);
    return push_failure(L, arguments[0], errno);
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
    struct stat file;
    bool exists = stat(luaL_checkstring(L, 1), &file) == 0;
    push_integer(L, exists && S_ISREG(file.st_mode) ? file.st_size : 0);
    lua_pushboolean(L, exists && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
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
static int ignore_closed_pipes(lua_State *L) {
    (void)L;
    (void)signal(SIGPIPE, SIG_IGN);
    return 0;
}

int luaopen_lprof_launch(lua_State *L);

EXPORTED int luaopen_lprof_launch(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"begin", begin},
                                         {"restart", restart},
                                         {"terminal", terminal},
                                         {"watch", auto_dump_begin},
                                         {"file_size", file_size},
                                         {"spell", spell},
                                         {"ignore_closed_pipes", ignore_closed_pipes},
                                         {NULL, NULL}};
    runtime_open(L, luaopen_lprof_launch);
    recording_object_register(L);
    lua_newtable(L);
    runtime_set_functions(L, FUNCTIONS, 0);
    settings_push_descriptions(L);
    lua_setfield(L, -2, "settings");
    return 1;
}
