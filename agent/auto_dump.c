#include "agent/auto_dump.h"

#include "agent/auto_output.h"
#include "agent/dump_trigger.h"
#include "agent/termination.h"
#include "core/binding/profile_object.h"
#include "lalloc/hook.h"
#include "lalloc/module.h"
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
    AutoOutput output;
    Bytes trigger_pattern; /* ends with a NUL; empty if there is none */
    Bytes title;
    bool writes_on_sigterm;
} auto_dump;

/* Several threads may load lprof.auto at once, and only one of them gets `auto_dump`. */
static atomic_bool auto_dump_is_taken;

static void release(void) {
    heap_watch_stop(&auto_dump.output.watch);
    series_free(&auto_dump.output.series);
    trigger_file_free(&auto_dump.output.trigger);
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
        if (auto_dump.runtime->main && !auto_dump.runtime->exiting)
            heap_watch_check_allocator(&auto_dump.output.watch, auto_dump.runtime->main);
        auto_output_write_last(&auto_dump.output, auto_dump.runtime->main);
    }
    release();
    if (auto_dump.writes_on_sigterm)
        termination_unwatch(auto_dump.runtime);
    auto_dump_is_taken = false;
}

static Status restart_recording(void) {
    Recording *old = auto_dump.output.recording;
    Recording *fresh =
        recording_new((Span){old->title.items, old->title.count}, old->options, old->facts);
    if (!fresh)
        return ENOMEM;
    Status status =
        (old->facts.kind == PROFILE_ALLOC ? hook_start : sampler_start)(auto_dump.runtime, fresh);
    recording_drop_handle(fresh);
    if (!status) {
        old->activity.finish(&old->activity);
        auto_dump.output.recording = fresh;
    }
    return status;
}

static void name_trigger(void) {
    if (auto_dump.trigger_pattern.count)
        trigger_file_watch(
            &auto_dump.output.trigger,
            series_fill_in(&auto_dump.output.series, auto_dump.trigger_pattern.items),
            auto_dump.process);
}

/* A forked child goes on writing its own files, but only if the pattern has %p. */
static void follow_fork(void) {
    free(auto_dump.output.childs_path);
    auto_dump.output.childs_path = NULL;
    series_restart(&auto_dump.output.series);
    name_trigger();
    if (!series_uses(&auto_dump.output.series, 'p') ||
        (auto_dump.output.recording && restart_recording()) || dump_trigger_reopen())
        return;
    if (auto_dump.writes_on_sigterm) {
        termination_unwatch(auto_dump.runtime);
        termination_watch(auto_dump.runtime);
    }
    auto_dump.process = getpid();
    heap_watch_follow_fork(&auto_dump.output.watch);
    /* Activities finish newest first, and this one must finish before the new recording. */
    runtime_remove_activity(auto_dump.runtime, &auto_dump.activity);
    runtime_add_activity(auto_dump.runtime, &auto_dump.activity);
}

static void on_trigger(lua_State *running, unsigned reasons) {
    if (reasons & TRIGGER_FORKED)
        follow_fork();
    if (auto_dump.process != getpid())
        return;
    heap_watch_check_allocator(&auto_dump.output.watch, running);
    auto_dump.runtime->writing++;
    auto_output_write(&auto_dump.output, running, reasons & TRIGGER_DUE);
    auto_dump.runtime->writing--;
    if (auto_dump.output.childs_path)
        dump_trigger_again();
}

/* Pushes a failure if it returns false. */
static bool choose_source(lua_State *L, Span mode) {
    if (!span_is(mode, "heap")) {
        auto_dump.output.recording =
            (span_is(mode, "alloc") ? start_tracking : start_sampling)(L, 1);
        return auto_dump.output.recording;
    }
    Options options = settings_open(L, 1, FOR_WATCHED_HEAPS, (const char *[]){NULL});
    Settings settings = settings_read(options, FOR_WATCHED_HEAPS);
    sink_to_vec(&auto_dump.title.any, settings.title);
    settings.title = bytes_span(&auto_dump.title);
    auto_dump.output.recording = NULL;
    auto_dump.output.watch = (HeapWatch){&AUTO_OUTPUT_KEEPER, .options = capture_options(settings)};
    Status status = heap_watch_start(&auto_dump.output.watch, runtime_find(L), &settings);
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
    if (status || !auto_dump.output.trigger.path)
        return ENOMEM;
    return trigger_file_is_precious(&auto_dump.output.trigger) ? EEXIST : STATUS_OK;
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
    auto_dump.output.format = check_extension(
        L, pattern, span_is(mode, "heap") ? heap_formats(false) : profile_formats(&facts));
    if (!choose_source(L, mode))
        return 3;
    Runtime *runtime = runtime_find(L);
    Status status = series_open(&auto_dump.output.series, pattern, keep);
    if (!status)
        status = open_trigger_file(trigger);
    if (!status)
        status = dump_trigger_open(
            runtime, (Triggers){period, signal, trigger.size ? &auto_dump.output.trigger : NULL},
            on_trigger);
    if (status) {
        dump_trigger_close();
        release();
        if (auto_dump.output.recording)
            recording_stop(auto_dump.output.recording, L, false);
        return push_failure(
            L, status == EEXIST ? "trigger must name a file that lprof may remove" : NULL, status);
    }
    auto_dump.runtime = runtime;
    auto_dump.process = getpid();
    auto_dump.activity.finish = finish;
    runtime_add_activity(runtime, &auto_dump.activity);
    if (auto_dump.writes_on_sigterm)
        termination_watch(runtime);
    auto_output_prepare(&auto_dump.output);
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
