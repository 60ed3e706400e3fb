/* The functions of the C API that make results. */
#include "core/profile/export/writers.h"
#include "embed/errors.h"
#include "embed/result.h"
#include "embed/state.h"
#include "lalloc/hook.h"
#include "lheap/capture/capture.h"
#include "lprof/sampler.h"

#include <errno.h>

static Status reject(const char *why) {
    return error_note_detail(STATUS_BAD_OPTION, why);
}

/* Fills zeroed options from a caller's, which may be older or newer than ours. A size of 0 stands
 * for `first_size`, which is that of the first release and must never change. */
static Status read_options(const void *given, void *options, size_t size, size_t first_size) {
    size_t given_size = given ? *(const size_t *)given : 0;
    given_size = given && !given_size ? first_size : given_size;
    for (size_t at = size; at < given_size; at++) {
        if (((const char *)given)[at])
            return reject("the options set a field that this version of lprof does not have");
    }
    if (given)
        memcpy(options, given, given_size < size ? given_size : size);
    return STATUS_OK;
}

#define READ_OPTIONS(given, options, last_of_first_release)                                        \
    read_options(given, options, sizeof *(options),                                                \
                 (size_t)((char *)(&(options)->last_of_first_release + 1) - (char *)(options)))

static Span text_or_empty(const char *text) {
    return span_of(text ? text : "");
}

/* Leaves `nanoseconds` alone for 0. */
static bool read_seconds(double seconds, int64_t least, int64_t most, int64_t *nanoseconds) {
    double scaled = seconds * (double)NS_PER_SECOND + 0.5;
    if (seconds != 0 && !(scaled >= (double)least && scaled <= (double)most + 1))
        return false;
    *nanoseconds = seconds != 0 ? (int64_t)scaled : *nanoseconds;
    return true;
}

typedef struct {
    ProfileFacts facts;
    const char *title;
    int depth;
    double slow_frames;
    const char *output;
    bool native;
    bool timeline;
    bool monotonic;
} Settings;

static Status add_output(Recording *recording, const char *path) {
    Format format;
    if (!format_from_path(path, &format) ||
        !(profile_formats(&recording->facts) & FORMAT_BIT(format)))
        return STATUS_BAD_FORMAT;
    return outputs_add(&recording->outputs, path, format);
}

static Status start(lua_State *L, Settings settings, Status (*begin)(Runtime *, Recording *),
                    lprof_Recording **out) {
    if (settings.depth < 0 || settings.depth > MAX_DEPTH)
        return reject("option 'depth' must be from 1 to 100000");
    if (!read_seconds(settings.slow_frames, NS_PER_MICROSECOND, LONGEST_SLOW_HOST_FRAME,
                      &settings.facts.slow_frames))
        return reject("option 'slow_frames' must be a number of seconds from 0.000001 to 86400");
    Runtime *runtime;
    Status status = state_runtime(L, &runtime);
    if (status)
        return status;
    Recording *recording =
        recording_new(text_or_empty(settings.title),
                      settings.depth ? (size_t)settings.depth : DEFAULT_DEPTH, settings.facts);
    if (!recording)
        return error_note(ENOMEM, NULL);
    recording->native = settings.native;
    recording->keeps_timeline = settings.timeline;
    recording->monotonic = settings.monotonic;
    status = settings.output ? error_note(add_output(recording, settings.output), settings.output)
                             : STATUS_OK;
    if (!status)
        status = error_note(begin(runtime, recording), "cannot start recording");
    if (status || !out)
        recording_drop_handle(recording);
    else
        *out = (lprof_Recording *)recording;
    return status;
}

EXPORTED int lprof_start_cpu(lua_State *L, const lprof_CpuOptions *given, lprof_Recording **out) {
    lprof_CpuOptions options = {0};
    if (out)
        *out = NULL;
    Status status = READ_OPTIONS(given, &options, output);
    bool wall = span_is(text_or_empty(options.clock), "wall");
    ProfileFacts facts = {.kind = wall ? PROFILE_WALL : PROFILE_CPU, .interval = DEFAULT_INTERVAL};
    bool monotonic = span_is(text_or_empty(options.timer), "monotonic");
    if (status)
        return status;
    if (options.clock && !wall && strcmp(options.clock, "cpu") != 0)
        return reject("option 'clock' must be 'cpu' or 'wall'");
    if (options.timer && !monotonic && strcmp(options.timer, "auto") != 0)
        return reject("option 'timer' must be 'auto' or 'monotonic'");
    if (!read_seconds(options.interval, SHORTEST_INTERVAL, LONGEST_INTERVAL, &facts.interval))
        return reject("option 'interval' must be a number of seconds from 0.0001 to 60");
    Settings settings = {
        facts,          options.title,      options.depth,        options.slow_frames,
        options.output, options.native > 0, options.timeline > 0, monotonic};
    return start(L, settings, sampler_start, out);
}

EXPORTED int lprof_start_alloc(lua_State *L, const lprof_AllocOptions *given,
                               lprof_Recording **out) {
    lprof_AllocOptions options = {0};
    if (out)
        *out = NULL;
    if (READ_OPTIONS(given, &options, output))
        return STATUS_BAD_OPTION;
    if (options.sample_bytes > MAX_SAMPLE_BYTES)
        return reject("option 'sample_bytes' must be at most 2^40");
    ProfileFacts facts = {.kind = PROFILE_ALLOC, .interval = (int64_t)options.sample_bytes};
    return start(
        L, (Settings){facts, options.title, options.depth, options.slow_frames, options.output},
        hook_start, out);
}

EXPORTED int lprof_stop(lprof_Recording *handle, lprof_Result **out) {
    Recording *recording = (Recording *)handle;
    if (out)
        *out = NULL;
    if (!recording)
        return error_note_detail(EINVAL, "the recording is NULL");
    Runtime *runtime = recording->runtime;
    if (runtime)
        runtime_check_state(runtime);
    Status status = recording_stop(recording, runtime ? runtime->main : NULL, false);
    Status handed = recording->result ? STATUS_OK : ENOMEM;
    if (out && !handed)
        handed = result_new(profile_retain(recording->result), NULL, out);
    status = error_note(status ? status : handed, status ? recording->failed_output : NULL);
    recording_drop_handle(recording);
    return status;
}

static bool report_progress(void *context, size_t done, size_t total) {
    const lprof_HeapOptions *options = context;
    return options->progress(options->progress_ud, done, total) == 0;
}

EXPORTED int lprof_snapshot(lua_State *L, const lprof_HeapOptions *given, lprof_Result **out) {
    lprof_HeapOptions options = {0};
    if (!out)
        return error_note_detail(EINVAL, "the place for the snapshot is NULL");
    *out = NULL;
    if (READ_OPTIONS(given, &options, progress_ud))
        return STATUS_BAD_OPTION;
    if (options.strings > MAX_KEPT_TEXT)
        return reject("option 'strings' must be at most 1048576");
    size_t kept_text = options.strings > 0 ? (size_t)options.strings : 0;
    CaptureOptions capturing = {text_or_empty(options.title), options.collect >= 0,
                                options.strings ? kept_text : DEFAULT_KEPT_TEXT,
                                options.progress ? report_progress : NULL, &options};
    Runtime *runtime;
    Snapshot *snapshot;
    Status status = state_runtime(L, &runtime);
    if (status)
        return status;
    status = capture(L, &capturing, &snapshot);
    return error_note(status ? status : result_new(NULL, snapshot, out), "cannot take a snapshot");
}
