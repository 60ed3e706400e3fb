#include "agent/auto_dump.h"

#include "agent/dump_trigger.h"
#include "agent/file_series.h"
#include "agent/heap_sites.h"
#include "agent/termination.h"
#include "core/base/file.h"
#include "core/binding/profile_object.h"
#include "lalloc/hook.h"
#include "lalloc/module.h"
#include "lheap/dump.h"
#include "lheap/export/report.h"
#include "lprof/module.h"
#include "lprof/sampler.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static struct {
    Activity activity;
    Runtime *runtime;
    pid_t process;
    Series series;
    Format format;
    bool complained;
    Bytes trigger_pattern; /* ends with a NUL; empty if there is none */
    TriggerFile trigger;

    Recording *recording; /* NULL for snapshots */

    CaptureOptions capturing;
    Recording *sites;
    Bytes title;
    Child child;
    char *childs_path; /* NULL unless a child is writing */
    bool child_answers_trigger;
    bool writes_on_sigterm;
} auto_dump;

/* Several threads may load lprof.auto at once, and only one of them gets `auto_dump`. */
static atomic_bool auto_dump_is_taken;

/* Adds a written file to the series, or reports the first failure. Takes ownership of `path`. */
static void conclude(char *path, Status status) {
    if (status && !auto_dump.complained)
        outputs_complain(path ? path : auto_dump.series.pattern, status);
    auto_dump.complained = auto_dump.complained || status;
    if (status)
        free(path);
    else
        series_add(&auto_dump.series, path);
}

/* If the pattern has no %n or %t, each file replaces the last, so the recording is not
 * restarted. */
static Status write_profile(const lua_State *running, const char *path) {
    Profile *profile;
    bool restart = series_uses(&auto_dump.series, 'n') || series_uses(&auto_dump.series, 't');
    Status status = recording_peek(auto_dump.recording, running, restart, &profile);
    if (status)
        return status;
    status = file_save(path, profile_write, &(Report){profile, auto_dump.format});
    profile_release(profile);
    return status;
}

/* Means that the child has written its snapshot, but could not remove the trigger. */
enum { TRIGGER_STAYS = STATUS_CANCELLED };

/* The child removes the trigger, since the program may be idle by the time that it is done. */
static Status write_in_child(void *running) {
    dump_isolate(running);
    Status status = dump_now(
        &(DumpRequest){running, &auto_dump.capturing, auto_dump.childs_path, auto_dump.format});
    if (!status && auto_dump.child_answers_trigger && trigger_file_remove(&auto_dump.trigger))
        return TRIGGER_STAYS;
    return status;
}

static void reap(bool wait) {
    if (!auto_dump.childs_path || !dump_fork_ended(&auto_dump.child, auto_dump.childs_path, wait))
        return;
    Status status = auto_dump.child.status;
    conclude(auto_dump.childs_path, status == TRIGGER_STAYS ? STATUS_OK : status);
    if (status && auto_dump.child_answers_trigger)
        trigger_file_dismiss(&auto_dump.trigger);
    auto_dump.childs_path = NULL;
}

static void start_writing(lua_State *running) {
    char *path = series_next(&auto_dump.series);
    if (!running && !auto_dump.recording) {
        conclude(path, STATUS_STATE_CLOSING);
        return;
    }
    if (!path || auto_dump.recording) {
        conclude(path, path ? write_profile(running, path) : ENOMEM);
        return;
    }
    auto_dump.childs_path = path;
    Status status =
        child_start(write_in_child, running, file_descriptor_of(path), &auto_dump.child);
    if (status) {
        auto_dump.childs_path = NULL;
        conclude(path, status);
    }
}

/* A snapshot that is due while the last is being written is skipped. A trigger file stays, and so
 * asks again. */
static void write_next(lua_State *running, bool is_due) {
    if (auto_dump.childs_path)
        return;
    bool is_asked_for = trigger_file_is_there(&auto_dump.trigger);
    auto_dump.child_answers_trigger = is_asked_for;
    if (is_due || is_asked_for)
        start_writing(running);
    if (is_asked_for && !auto_dump.childs_path)
        trigger_file_dismiss(&auto_dump.trigger);
}

static void release(void) {
    heap_sites_stop(&auto_dump.sites);
    series_free(&auto_dump.series);
    trigger_file_free(&auto_dump.trigger);
    VEC_FREE(&auto_dump.trigger_pattern);
    VEC_FREE(&auto_dump.title);
}

static void finish(Activity *activity) {
    runtime_remove_activity(auto_dump.runtime, activity);
    dump_trigger_close();
    if (auto_dump.process == getpid()) {
        if (dump_trigger_lost_signal())
            (void)fputs("lprof: the program took over the signal; choose another in LPROF\n",
                        stderr);
        reap(true);
        write_next(auto_dump.runtime->main, true);
        reap(true);
    }
    release();
    if (auto_dump.writes_on_sigterm)
        termination_unwatch(auto_dump.runtime);
    auto_dump_is_taken = false;
}

static Status restart_recording(void) {
    Recording *old = auto_dump.recording;
    Recording *fresh =
        recording_new((Span){old->title.items, old->title.count}, old->options, old->facts);
    if (!fresh)
        return ENOMEM;
    Status status =
        (old->facts.kind == PROFILE_ALLOC ? hook_start : sampler_start)(auto_dump.runtime, fresh);
    recording_drop_handle(fresh);
    if (!status) {
        old->activity.finish(&old->activity);
        auto_dump.recording = fresh;
    }
    return status;
}

static void name_trigger(void) {
    if (auto_dump.trigger_pattern.count)
        trigger_file_watch(&auto_dump.trigger,
                           series_fill_in(&auto_dump.series, auto_dump.trigger_pattern.items),
                           auto_dump.process);
}

/* A forked child goes on writing its own files, but only if the pattern has %p. */
static void follow_fork(void) {
    free(auto_dump.childs_path);
    auto_dump.childs_path = NULL;
    series_restart(&auto_dump.series);
    name_trigger();
    if (!series_uses(&auto_dump.series, 'p') || (auto_dump.recording && restart_recording()) ||
        dump_trigger_reopen())
        return;
    if (auto_dump.writes_on_sigterm) {
        termination_unwatch(auto_dump.runtime);
        termination_watch(auto_dump.runtime);
    }
    auto_dump.process = getpid();
    /* Activities finish newest first, and this one must finish before the new recording. */
    runtime_remove_activity(auto_dump.runtime, &auto_dump.activity);
    runtime_add_activity(auto_dump.runtime, &auto_dump.activity);
}

static void on_trigger(lua_State *running, unsigned reasons) {
    if (reasons & TRIGGER_FORKED)
        follow_fork();
    if (auto_dump.process != getpid())
        return;
    auto_dump.runtime->writing++;
    reap(false);
    if (reasons & (TRIGGER_DUE | TRIGGER_FILE))
        write_next(running, reasons & TRIGGER_DUE);
    auto_dump.runtime->writing--;
    if (auto_dump.childs_path)
        dump_trigger_again();
}

/* Pushes a failure if it returns false. */
static bool choose_source(lua_State *L, Span mode) {
    if (!span_is(mode, "heap")) {
        auto_dump.recording = (span_is(mode, "alloc") ? start_tracking : start_sampling)(L, 1);
        return auto_dump.recording;
    }
    Options options = settings_open(L, 1, FOR_WATCHED_HEAPS, (const char *[]){NULL});
    Settings settings = settings_read(options, FOR_WATCHED_HEAPS);
    auto_dump.capturing = capture_options(settings);
    sink_to_vec(&auto_dump.title.any, auto_dump.capturing.title);
    auto_dump.capturing.title = bytes_span(&auto_dump.title);
    auto_dump.recording = NULL;
    Status status = heap_sites_start(runtime_find(L), &settings, &auto_dump.sites);
    if (status)
        push_failure(L, "cannot hook the allocator", status);
    return !status;
}

/* Fails with EEXIST if removing the trigger would lose something. */
static Status open_trigger_file(Span pattern) {
    if (!pattern.size)
        return STATUS_OK;
    Status status =
        sink_to_vec(&auto_dump.trigger_pattern.any, (Span){pattern.bytes, pattern.size + 1});
    name_trigger();
    if (status || !auto_dump.trigger.path)
        return ENOMEM;
    return trigger_file_is_precious(&auto_dump.trigger) ? EEXIST : STATUS_OK;
}

static void check_first_path(void) {
    char *path = series_next(&auto_dump.series);
    Status status = path ? file_check(path) : ENOMEM;
    if (status)
        conclude(path, status);
    else
        free(path);
}

static int begin(lua_State *L) {
    enum { DEFAULT_KEEP = 100, SHORTEST_PERIOD_MS = 10, LONGEST_PERIOD_DAYS = 366 };
    static const int SIGNALS[] = {0, SIGUSR1, SIGUSR2, SIGHUP};
    Span mode = span_of(luaL_checkstring(L, 3));
    Options schedule = options_open(
        L, 2, (const char *[]){"output", "every", "signal", "trigger", "keep", "sigterm", NULL});
    int64_t period =
        option_duration(schedule, "every", 0, SHORTEST_PERIOD_MS * NS_PER_SECOND / 1000,
                        LONGEST_PERIOD_DAYS * NS_PER_SECOND * 86400);
    int signal = SIGNALS[option_choice(schedule, "signal",
                                       (const char *[]){"NONE", "USR1", "USR2", "HUP", NULL})];
    size_t keep = (size_t)option_integer(schedule, "keep", DEFAULT_KEEP, 1, LUA_MAXINTEGER);
    auto_dump.writes_on_sigterm = option_boolean(schedule, "sigterm", true);
    const char *pattern = option_string(schedule, "output").bytes;
    Span trigger = option_string(schedule, "trigger");
    ProfileFacts facts = {.kind = span_is(mode, "alloc") ? PROFILE_ALLOC : PROFILE_CPU};
    auto_dump.format = check_extension(
        L, pattern, span_is(mode, "heap") ? heap_formats(false) : profile_formats(&facts));
    if (!choose_source(L, mode))
        return 3;
    Runtime *runtime = runtime_find(L);
    Status status = series_open(&auto_dump.series, pattern, keep);
    if (!status)
        status = open_trigger_file(trigger);
    if (!status)
        status = dump_trigger_open(
            runtime, (Triggers){period, signal, trigger.size ? &auto_dump.trigger : NULL},
            on_trigger);
    if (status) {
        dump_trigger_close();
        release();
        if (auto_dump.recording)
            recording_stop(auto_dump.recording, L, false);
        return push_failure(
            L, status == EEXIST ? "trigger must name a file that lprof may remove" : NULL, status);
    }
    auto_dump.runtime = runtime;
    auto_dump.process = getpid();
    auto_dump.activity.finish = finish;
    runtime_add_activity(runtime, &auto_dump.activity);
    if (auto_dump.writes_on_sigterm)
        termination_watch(runtime);
    check_first_path();
    return push_outcome(L, NULL, STATUS_OK);
}

int auto_dump_begin(lua_State *L) {
    runtime_hide(runtime_find(L), begin);
    if (atomic_exchange(&auto_dump_is_taken, true))
        return push_failure(L, "another state is being watched", EBUSY);
    lua_pushcfunction(L, begin);
    lua_insert(L, 1);
    bool raised = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) != LUA_OK;
    if (raised || lua_isnil(L, 1))
        auto_dump_is_taken = false;
    return raised ? lua_error(L) : lua_gettop(L);
}
