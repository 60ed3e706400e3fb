/* The functions of the C API that make results. */
#include "core/profile/export/writers.h"
#include "embed/errors.h"
#include "embed/options.h"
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
    Recording *recording = settings_new_recording(settings);
    if (!recording)
        return error_note(ENOMEM, NULL);
    status = output ? error_note(add_output(recording, output), output) : STATUS_OK;
    if (!status)
        status = error_note(
            (settings->purpose == FOR_TIME ? sampler_start : hook_start)(runtime, recording),
            "cannot start recording");
    if (status || !out)
        recording_drop_handle(recording);
    else
        *out = (lprof_Recording *)recording;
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
