/* The functions of the C API that make results. */
#include "core/profile/derive.h"
#include "core/profile/export/writers.h"
#include "embed/errors.h"
#include "embed/options.h"
#include "embed/recording_handle.h"
#include "embed/result.h"
#include "embed/state.h"
#include "lalloc/hook.h"
#include "lheap/capture/capture.h"
#include "lprof/sampler.h"

#include <errno.h>

static Status add_output(Recording *recording, const char *path) {
    Format format;
    if (!format_from_path(path, &format) ||
        !(profile_formats(&recording->facts) & FORMAT_BIT(format)))
        return STATUS_BAD_FORMAT;
    return outputs_add(&recording->outputs, path, format);
}

static Status start(lua_State *L, const Settings *settings, const char *output,
                    lprof_Recording **out) {
    Runtime *runtime;
    Status status = state_runtime(L, &runtime);
    if (status)
        return status;
    lprof_Recording *handle = calloc(1, sizeof *handle);
    Recording *recording = handle ? settings_new_recording(settings) : NULL;
    if (!recording) {
        free(handle);
        return error_note(ENOMEM, NULL);
    }
    handle->recording = recording;
    status = output ? error_note(add_output(recording, output), output) : STATUS_OK;
    if (!status)
        status = error_note(
            (settings->purpose == FOR_TIME ? sampler_start : hook_start)(runtime, recording),
            "cannot start recording");
    if (status || !out)
        recording_handle_free(handle);
    else
        *out = handle;
    return status;
}

EXPORTED int lprof_start_cpu(lua_State *L, const lprof_CpuOptions *given, lprof_Recording **out) {
    lprof_CpuOptions options;
    Settings settings;
    if (out)
        *out = NULL;
    Status status = read_cpu_options(given, &options, &settings);
    return status ? status : start(L, &settings, options.output, out);
}

EXPORTED int lprof_start_alloc(lua_State *L, const lprof_AllocOptions *given,
                               lprof_Recording **out) {
    lprof_AllocOptions options;
    Settings settings;
    if (out)
        *out = NULL;
    Status status = read_alloc_options(given, &options, &settings);
    return status ? status : start(L, &settings, options.output, out);
}

/* The recording's runtime, if it is still running, whose `main` is NULL if the state is gone. */
static Runtime *checked_runtime(const Recording *recording) {
    if (recording->runtime)
        runtime_check_state(recording->runtime);
    return recording->runtime;
}

static Status share_result(const Recording *recording, lprof_Result **out) {
    if (!recording->result)
        return ENOMEM;
    return out ? result_new(profile_retain(recording->result), NULL, out) : STATUS_OK;
}

EXPORTED int lprof_stop(lprof_Recording *handle, lprof_Result **out) {
    if (out)
        *out = NULL;
    if (recording_handle_check(handle))
        return EINVAL;
    Recording *recording = handle->recording;
    Runtime *runtime = checked_runtime(recording);
    Status status = recording_stop(recording, runtime ? runtime->main : NULL, false);
    Status handed = share_result(recording, out);
    status = error_note(status ? status : handed, status ? recording->failed_output : NULL);
    recording_handle_free(handle);
    return status;
}

/* Hands over what a closed state left, and leaves an empty profile, so that nothing is given twice
 * to a host that adds up its rotated profiles. */
static Status rotate_result(Recording *recording, lprof_Result **out) {
    if (!recording->result)
        return ENOMEM;
    ProfileFacts facts = recording->result->facts;
    facts.started += facts.duration;
    facts.duration = facts.dropped = facts.blocks_seen = 0;
    Profile *empty = profile_derive(facts, recording->result);
    Status status = empty ? profile_finish(empty, &empty) : ENOMEM;
    if (status)
        return status;
    status = share_result(recording, out);
    profile_release(status ? empty : recording->result);
    if (!status)
        recording->result = empty;
    return status;
}

static Status take(lprof_Recording *handle, bool restart, lprof_Result **out) {
    if (result_clear(out) || recording_handle_check(handle))
        return EINVAL;
    Recording *recording = handle->recording;
    Runtime *runtime = checked_runtime(recording);
    if (runtime && !runtime->main)
        recording_stop(recording, NULL, true);
    if (!recording->runtime)
        return error_note(restart ? rotate_result(recording, out) : share_result(recording, out),
                          NULL);
    if (restart)
        last_frame_update(&handle->last_frame, recording);
    Profile *profile;
    Status status = recording_peek(recording, recording->runtime->main, restart, &profile);
    return error_note(status ? status : result_new(profile, NULL, out), NULL);
}

EXPORTED int lprof_peek(lprof_Recording *handle, lprof_Result **out) {
    return take(handle, false, out);
}

EXPORTED int lprof_rotate(lprof_Recording *handle, lprof_Result **out) {
    return take(handle, true, out);
}

static bool report_progress(void *context, size_t done, size_t total) {
    const lprof_HeapOptions *options = context;
    return options->progress(options->progress_ud, done, total) == 0;
}

EXPORTED int lprof_snapshot(lua_State *L, const lprof_HeapOptions *given, lprof_Result **out) {
    lprof_HeapOptions options;
    Settings settings;
    if (!out)
        return error_note_detail(EINVAL, "the place for the snapshot is NULL");
    *out = NULL;
    if (read_heap_options(given, &options, &settings))
        return STATUS_BAD_OPTION;
    CaptureOptions capturing = capture_options(settings);
    capturing.progress = options.progress ? report_progress : NULL;
    capturing.progress_context = &options;
    Runtime *runtime;
    Snapshot *snapshot;
    Status status = state_runtime(L, &runtime);
    if (status)
        return status;
    status = capture(L, &capturing, &snapshot);
    return error_note(status ? status : result_new(NULL, snapshot, out), "cannot take a snapshot");
}
