#include "cli/watch.h"

#include "cli/series.h"
#include "cli/summons.h"
#include "cli/termination.h"
#include "core/base/file.h"
#include "core/binding/profile_object.h"
#include "core/os/child.h"
#include "lalloc/hook.h"
#include "lalloc/module.h"
#include "lheap/dump_object.h"
#include "lheap/report.h"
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

    Recording *recording; /* NULL for snapshots */

    CaptureOptions capturing;
    Bytes title;
    Child child;
    char *childs_path; /* NULL unless a child is writing */
    bool writes_on_sigterm;
} watch;

/* Several threads may load lprof.auto at once, and only one of them gets `watch`. */
static atomic_bool watch_is_taken;

/* Takes over the path. */
static void conclude(char *path, Status status) {
    if (status && !watch.complained)
        outputs_complain(path ? path : watch.series.pattern, status);
    watch.complained = watch.complained || status;
    if (status)
        free(path);
    else
        series_add(&watch.series, path);
}

/* Under one unchanging name, each file must hold everything so far. */
static Status write_profile(const lua_State *running, const char *path) {
    Profile *profile;
    bool restart = series_uses(&watch.series, 'n') || series_uses(&watch.series, 't');
    Status status = recording_peek(watch.recording, running, restart, &profile);
    if (status)
        return status;
    status = file_save(path, profile_write, &(Report){profile, watch.format});
    profile_release(profile);
    return status;
}

static Status write_snapshot(void *running) {
    capture_isolate(running);
    return dump_now(running, &watch.capturing, watch.childs_path, watch.format);
}

static void reap(bool wait) {
    if (!watch.childs_path || !child_ended(&watch.child, wait))
        return;
    if (watch.child.status == STATUS_CHILD_DIED)
        file_discard(watch.childs_path, watch.child.process);
    conclude(watch.childs_path, watch.child.status);
    watch.childs_path = NULL;
}

/* A snapshot that is due while the last is being written is skipped. */
static void write_next(lua_State *running) {
    if (watch.childs_path)
        return;
    char *path = series_next(&watch.series);
    if (!running && !watch.recording) {
        conclude(path, STATUS_STATE_CLOSING);
        return;
    }
    if (!path || watch.recording) {
        conclude(path, path ? write_profile(running, path) : ENOMEM);
        return;
    }
    watch.childs_path = path;
    Status status = child_start(write_snapshot, running, file_descriptor_of(path), &watch.child);
    if (status) {
        watch.childs_path = NULL;
        conclude(path, status);
    }
}

static void finish(Activity *activity) {
    runtime_remove_activity(watch.runtime, activity);
    summons_close();
    if (watch.process == getpid()) {
        if (summons_lost_signal())
            (void)fputs("lprof: the program took over the signal; choose another in LPROF\n",
                        stderr);
        reap(true);
        write_next(watch.runtime->main);
        reap(true);
    }
    series_free(&watch.series);
    VEC_FREE(&watch.title);
    if (watch.writes_on_sigterm)
        termination_unwatch(watch.runtime);
    watch_is_taken = false;
}

static Status restart_recording(void) {
    Recording *old = watch.recording;
    Recording *fresh =
        recording_new((Span){old->title.items, old->title.count}, old->depth, old->facts);
    if (!fresh)
        return ENOMEM;
    fresh->native = old->native;
    fresh->monotonic = old->monotonic;
    fresh->keeps_timeline = old->keeps_timeline;
    Status status =
        (old->facts.kind == PROFILE_ALLOC ? hook_start : sampler_start)(watch.runtime, fresh);
    recording_drop_handle(fresh);
    if (!status) {
        old->activity.finish(&old->activity);
        watch.recording = fresh;
    }
    return status;
}

/* A worker or a daemon goes on under its own name, if the pattern gives it one. */
static void follow_fork(void) {
    free(watch.childs_path);
    watch.childs_path = NULL;
    series_restart(&watch.series);
    if (!series_uses(&watch.series, 'p') || (watch.recording && restart_recording()) ||
        summons_reopen())
        return;
    if (watch.writes_on_sigterm) {
        termination_unwatch(watch.runtime);
        termination_watch(watch.runtime);
    }
    watch.process = getpid();
    /* To end before the new recording does. */
    runtime_remove_activity(watch.runtime, &watch.activity);
    runtime_add_activity(watch.runtime, &watch.activity);
}

static void on_summons(lua_State *running, unsigned reasons) {
    if (reasons & SUMMONS_FORKED)
        follow_fork();
    if (watch.process != getpid())
        return;
    watch.runtime->writing++;
    reap(false);
    if (reasons & SUMMONS_DUE)
        write_next(running);
    watch.runtime->writing--;
    if (watch.childs_path)
        summons_again();
}

/* Pushes a failure if it returns false. */
static bool choose_source(lua_State *L, Span mode) {
    if (!span_is(mode, "heap")) {
        watch.recording = (span_is(mode, "alloc") ? start_tracking : start_sampling)(L, 1);
        return watch.recording;
    }
    Options options = options_open(L, 1, (const char *[]){"title", "strings", NULL});
    size_t kept_text =
        (size_t)option_integer(options, "strings", DEFAULT_KEPT_TEXT, 0, MAX_KEPT_TEXT);
    sink_to_vec(&watch.title.any, option_string(options, "title"));
    watch.capturing = (CaptureOptions){bytes_span(&watch.title), true, kept_text};
    watch.recording = NULL;
    return true;
}

static void check_first_path(void) {
    char *path = series_next(&watch.series);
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
    Options schedule =
        options_open(L, 2, (const char *[]){"output", "every", "signal", "keep", "sigterm", NULL});
    int64_t period =
        option_duration(schedule, "every", 0, SHORTEST_PERIOD_MS * NS_PER_SECOND / 1000,
                        LONGEST_PERIOD_DAYS * NS_PER_SECOND * 86400);
    int signal = SIGNALS[option_choice(schedule, "signal",
                                       (const char *[]){"NONE", "USR1", "USR2", "HUP", NULL})];
    size_t keep = (size_t)option_integer(schedule, "keep", DEFAULT_KEEP, 1, LUA_MAXINTEGER);
    watch.writes_on_sigterm = option_boolean(schedule, "sigterm", true);
    const char *pattern = option_string(schedule, "output").bytes;
    ProfileFacts facts = {.kind = span_is(mode, "alloc") ? PROFILE_ALLOC : PROFILE_CPU};
    watch.format = check_extension(
        L, pattern, span_is(mode, "heap") ? heap_formats(false) : profile_formats(&facts));
    if (!choose_source(L, mode))
        return 3;
    Runtime *runtime = runtime_find(L);
    Status status = series_open(&watch.series, pattern, keep);
    if (!status)
        status = summons_open(runtime, period, signal, on_summons);
    if (status) {
        summons_close();
        series_free(&watch.series);
        if (watch.recording)
            recording_stop(watch.recording, L, false);
        return push_failure(L, NULL, status);
    }
    watch.runtime = runtime;
    watch.process = getpid();
    watch.activity.finish = finish;
    runtime_add_activity(runtime, &watch.activity);
    if (watch.writes_on_sigterm)
        termination_watch(runtime);
    check_first_path();
    return push_outcome(L, NULL, STATUS_OK);
}

int watch_begin(lua_State *L) {
    runtime_hide(runtime_find(L), begin);
    if (atomic_exchange(&watch_is_taken, true))
        return push_failure(L, "another state is being watched", EBUSY);
    lua_pushcfunction(L, begin);
    lua_insert(L, 1);
    bool raised = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) != LUA_OK;
    if (raised || lua_isnil(L, 1))
        watch_is_taken = false;
    return raised ? lua_error(L) : lua_gettop(L);
}
