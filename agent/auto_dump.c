#include "agent/auto_dump.h"

#include "agent/auto_output.h"
#include "agent/dump_trigger.h"
#include "agent/mode.h"
#include "agent/termination.h"
#include "core/binding/profile_object.h"
#include "core/binding/settings.h"
#include "core/os/process.h"
#include "lalloc/hook.h"
#include "lprof/sampler.h"

#include <errno.h>
#include <stdio.h>

static struct {
    Activity activity;
    Runtime *runtime;
    ProcessId process;
    AutoOutput output;
    Bytes trigger_pattern; /* ends with a NUL; empty if there is none */
    Bytes title;
    Settings settings;
    bool writes_on_sigterm;
    bool lies_dormant; /* between recordings, which the triggers start and end */
    bool is_awake;     /* its clocks run, and a result is still to be written */
} auto_dump;

/* Several threads may load lprof.auto at once, and only one of them gets `auto_dump`. */
static atomic_bool auto_dump_is_taken;

/* Call it once the clocks have started, and the recording too if the mode has one. */
static void become_awake(void) {
    auto_dump.is_awake = true;
    /* Activities finish newest first, and this one must finish before the recording. */
    runtime_remove_activity(auto_dump.runtime, &auto_dump.activity);
    runtime_add_activity(auto_dump.runtime, &auto_dump.activity);
    if (auto_dump.writes_on_sigterm)
        termination_watch(auto_dump.runtime);
}

/* If SIGTERM came while the result was being written, the process dies of it here. */
static void cease_to_be_awake(void) {
    if (auto_dump.is_awake && auto_dump.writes_on_sigterm)
        termination_unwatch(auto_dump.runtime);
    auto_dump.is_awake = false;
}

static void discard_recording(void) {
    Recording *recording = auto_dump.output.recording;
    auto_dump.output.recording = NULL;
    if (recording) {
        recording_discard(recording);
        recording_drop_handle(recording);
    }
}

static void release(void) {
    discard_recording();
    heap_watch_stop(&auto_dump.output.watch);
    series_free(&auto_dump.output.series);
    trigger_file_free(&auto_dump.output.trigger);
    VEC_FREE(&auto_dump.trigger_pattern);
    VEC_FREE(&auto_dump.title);
}

/* Starts a new recording, and discards the old one if there is one. */
static Status start_recording(void) {
    Recording *fresh = settings_new_recording(&auto_dump.settings);
    if (!fresh)
        return ENOMEM;
    Status status =
        (fresh->facts.kind == PROFILE_ALLOC ? hook_start : sampler_start)(auto_dump.runtime, fresh);
    if (status) {
        recording_drop_handle(fresh);
        return status;
    }
    discard_recording();
    auto_dump.output.recording = fresh;
    return STATUS_OK;
}

static void finish(Activity *activity) {
    runtime_remove_activity(auto_dump.runtime, activity);
    dump_trigger_close();
    if (auto_dump.process == process_id()) {
        if (user_signal_is_lost())
            (void)fputs("lprof: the program took over the signal; choose another in LPROF\n",
                        stderr);
        if (auto_dump.runtime->main && !auto_dump.runtime->exiting)
            heap_watch_check_allocator(&auto_dump.output.watch, auto_dump.runtime->main);
        if (auto_dump.is_awake)
            auto_output_write_last(&auto_dump.output, auto_dump.runtime->main);
        else
            trigger_file_dismiss(&auto_dump.output.trigger);
    }
    release();
    cease_to_be_awake();
    auto_dump_is_taken = false;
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
        (auto_dump.output.recording && start_recording()) || dump_trigger_reopen() ||
        (auto_dump.is_awake && dump_trigger_start_clocks()))
        return;
    if (auto_dump.is_awake) {
        cease_to_be_awake();
        become_awake();
    }
    auto_dump.process = process_id();
    heap_watch_follow_fork(&auto_dump.output.watch);
}

static void wake(void) {
    Status status = start_recording();
    status = status ? status : dump_trigger_start_clocks();
    if (!status) {
        become_awake();
        return;
    }
    (void)fprintf(stderr, "lprof: cannot start recording: %s\n", status_message(status));
    dump_trigger_stop_clocks();
    discard_recording();
}

static void fall_dormant(lua_State *running) {
    auto_output_write_profile(&auto_dump.output, running);
    dump_trigger_stop_clocks();
    discard_recording();
    cease_to_be_awake();
}

/* Each trigger starts or ends a recording. Several may have come while the program ran no Lua, so
 * they are counted. */
static void start_or_end(lua_State *running, unsigned reasons, unsigned signals) {
    bool is_asked_for = trigger_file_is_there(&auto_dump.output.trigger);
    unsigned triggers = signals + is_asked_for;
    if (auto_dump.is_awake && reasons & TRIGGER_EXPIRED)
        fall_dormant(running);
    else if (auto_dump.is_awake && reasons & TRIGGER_DUE && !triggers)
        auto_output_write_profile(&auto_dump.output, running);
    for (; triggers; triggers--) {
        if (auto_dump.is_awake)
            fall_dormant(running);
        else
            wake();
    }
    if (is_asked_for)
        trigger_file_dismiss(&auto_dump.output.trigger);
}

static void on_trigger(lua_State *running, unsigned reasons, unsigned signals) {
    if (reasons & TRIGGER_FORKED)
        follow_fork();
    if (auto_dump.process != process_id())
        return;
    heap_watch_check_allocator(&auto_dump.output.watch, running);
    auto_dump.runtime->writing++;
    if (auto_dump.lies_dormant)
        start_or_end(running, reasons, signals);
    else
        auto_output_write(&auto_dump.output, running, signals || reasons & TRIGGER_DUE);
    auto_dump.runtime->writing--;
    if (auto_dump.output.childs_path)
        dump_trigger_again();
}

static void read_settings(lua_State *L, Purpose purpose) {
    Options options = settings_open(L, 1, purpose, (const char *[]){NULL});
    auto_dump.settings = settings_read(options, purpose);
    sink_to_vec(&auto_dump.title.any, auto_dump.settings.title);
    auto_dump.settings.title = bytes_span(&auto_dump.title);
}

/* Pushes a failure if it returns false. */
static bool start_source(lua_State *L, Purpose purpose) {
    static const char *const SUBJECTS[] = {[FOR_TIME] = "cannot start sampling",
                                           [FOR_ALLOCATIONS] = "cannot hook the allocator",
                                           [FOR_WATCHED_HEAPS] = "cannot watch the heap"};
    Status status;
    if (purpose == FOR_WATCHED_HEAPS) {
        auto_dump.output.watch =
            (HeapWatch){&AUTO_OUTPUT_KEEPER, .options = capture_options(auto_dump.settings)};
        status = heap_watch_start(&auto_dump.output.watch, auto_dump.runtime, &auto_dump.settings);
    } else {
        status = auto_dump.lies_dormant ? STATUS_OK : start_recording();
    }
    if (status)
        push_failure(L, SUBJECTS[purpose], status);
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

static int64_t option_period(Options schedule, const char *key) {
    enum { SHORTEST_MS = 10, LONGEST_DAYS = 366 };
    return option_duration(schedule, key, 0, SHORTEST_MS * NS_PER_MILLISECOND,
                           LONGEST_DAYS * NS_PER_SECOND * 86400);
}

static Status open_triggers(Triggers triggers, Span file_pattern) {
    Status status = open_trigger_file(file_pattern);
    triggers.file = file_pattern.size ? &auto_dump.output.trigger : NULL;
    status = status ? status : dump_trigger_open(auto_dump.runtime, triggers, on_trigger);
    return status || auto_dump.lies_dormant ? status : dump_trigger_start_clocks();
}

static int begin(lua_State *L) {
    enum { DEFAULT_KEEP = 100 };
    static const char *const SIGNALS[] = {[USER_SIGNAL_NONE] = "NONE",
                                          [USER_SIGNAL_USR1] = "USR1",
                                          [USER_SIGNAL_USR2] = "USR2",
                                          [USER_SIGNAL_HUP] = "HUP",
                                          NULL};
    Purpose purpose = check_mode(L, 3);
    Options schedule = options_open(L, 2,
                                    (const char *[]){"output", "every", "signal", "trigger", "keep",
                                                     "sigterm", "dormant", "duration", NULL});
    Triggers triggers = {option_period(schedule, "every"), option_period(schedule, "duration")};
    triggers.signal = (UserSignal)option_choice(schedule, "signal", SIGNALS);
    size_t keep = (size_t)option_integer(schedule, "keep", DEFAULT_KEEP, 1, LUA_MAXINTEGER);
    auto_dump.writes_on_sigterm = option_boolean(schedule, "sigterm", SYSTEM_DELAYS_SIGTERM);
    if (auto_dump.writes_on_sigterm && !SYSTEM_DELAYS_SIGTERM)
        return push_failure(L, "sigterm", STATUS_NOT_ON_THIS_SYSTEM);
    auto_dump.lies_dormant = option_boolean(schedule, "dormant", false);
    const char *pattern = option_string(schedule, "output").bytes;
    Span trigger = option_string(schedule, "trigger");
    auto_dump.output.format = check_extension(L, pattern, mode_formats(purpose));
    read_settings(L, purpose);
    auto_dump.runtime = runtime_find(L);
    if (!start_source(L, purpose)) {
        release();
        return 3;
    }
    Status status = series_open(&auto_dump.output.series, pattern, keep);
    status = status ? status : open_triggers(triggers, trigger);
    if (status) {
        dump_trigger_close();
        release();
        return push_failure(
            L, status == EEXIST ? "trigger must name a file that lprof may remove" : NULL, status);
    }
    auto_dump.process = process_id();
    auto_dump.activity.finish = finish;
    runtime_add_activity(auto_dump.runtime, &auto_dump.activity);
    if (!auto_dump.lies_dormant)
        become_awake();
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
