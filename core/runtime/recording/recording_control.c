#include "core/runtime/recording/recording_control.h"

#include "core/os/clock.h"
#include "core/os/process.h"
#include "core/profile/export/writers.h"
#include "core/profile/line_digests.h"
#include "core/runtime/recording/frame_boundary.h"
#include "core/runtime/recording/profile_builder.h"
#include "core/runtime/recording/pruning.h"

#include <errno.h>
#include <stdlib.h>

static void free_if_unowned(Recording *recording) {
    if (recording->has_handle || recording->runtime)
        return;
    VEC_FREE(&recording->title);
    outputs_free(&recording->outputs);
    tree_free(&recording->tree);
    zone_book_free(&recording->zones);
    heap_history_free(&recording->history);
    profile_release(recording->result);
    free(recording);
}

static void finish(Activity *activity) {
    Recording *recording = (Recording *)activity;
    recording_stop(recording, recording->runtime->main, true);
    free_if_unowned(recording);
}

Recording *recording_new(Span title, RecordingOptions options, ProfileFacts facts) {
    Recording *recording = malloc(sizeof *recording);
    if (!recording)
        return NULL;
    *recording = (Recording){
        .activity.finish = finish, .has_handle = true, .options = options, .facts = facts};
    if (tree_init(&recording->tree, MEMORY_PAGES) || sink_to_vec(&recording->title.any, title)) {
        recording_drop_handle(recording);
        return NULL;
    }
    return recording;
}

static void start_clock(Recording *recording) {
    recording->started = clock_monotonic();
    recording->zones.since = recording->started;
    recording->zones.keeps_passes = recording->options.keeps_timeline;
    recording->facts.started = clock_calendar();
    recording->facts.dropped = 0;
    recording->facts.blocks_seen = 0;
    frame_boundary_begin(recording, recording->started);
}

void recording_begin(Recording *recording, Runtime *runtime) {
    recording->runtime = runtime;
    recording->process = process_id();
    for (size_t i = 0; i < recording->outputs.count; i++)
        recording->options.keeps_timeline |= recording->outputs.items[i].format == FORMAT_TRACE;
    runtime_add_activity(runtime, &recording->activity);
    if (recording->facts.slow_frames)
        frame_boundary_count_allocations(runtime);
    runtime_enter(runtime);
    start_clock(recording);
    recording->next = runtime->recordings;
    runtime->recordings = recording;
    runtime_leave(runtime);
}

static void free_samples(Recording *recording) {
    tree_free(&recording->tree);
    label_book_free(&recording->labels);
    zone_book_restart(&recording->zones);
    ring_free(&recording->timeline);
    host_frames_free(&recording->host_frames);
}

static void leave_runtime(Recording *recording) {
    Runtime *runtime = recording->runtime;
    Recording **link = &runtime->recordings;
    while (*link != recording)
        link = &(*link)->next;
    runtime_enter(runtime);
    *link = recording->next;
    if (!runtime->recordings)
        runtime->code.size_after_pruning = 0;
    pruning_drop_unused_code(runtime);
    runtime_leave(runtime);
    if (!runtime->recordings)
        frame_boundary_stop_counting(runtime);
    runtime_remove_activity(runtime, &recording->activity);
    recording->runtime = NULL;
}

Status recording_peek_cells(Recording *recording, const lua_State *running, Ids *cells,
                            Profile **profile) {
    recording->ended = clock_monotonic();
    runtime_enter(recording->runtime);
    Status status = profile_build(recording, running, cells, profile);
    runtime_leave(recording->runtime);
    return status;
}

static void settle(Recording *recording, bool claim) {
    recording->ended = clock_monotonic();
    recording->tail = (Tail){0};
    recording->renew_tail = NULL;
    if (recording->settle)
        recording->settle(recording, claim);
}

void recording_settle(Recording *recording) {
    settle(recording, true);
}

static Status take_profile(Recording *recording, const lua_State *running, bool restart,
                           Profile **profile) {
    CallTree empty = {0};
    Ids cells = {0};
    Status status = restart ? tree_init(&empty, MEMORY_PAGES) : STATUS_OK;
    runtime_enter(recording->runtime);
    if (recording->renew_tail)
        recording->renew_tail(recording);
    if (!status)
        status = profile_build(recording, running, &cells, profile);
    if (!status && restart) {
        pruning_drop_unused_code(recording->runtime);
        free_samples(recording);
        recording->tree = empty;
        if (recording->on_restart)
            recording->on_restart(recording);
        start_clock(recording);
    } else {
        tree_free(&empty);
    }
    runtime_leave(recording->runtime);
    VEC_FREE(&cells);
    return status;
}

Status recording_peek(Recording *recording, const lua_State *running, bool restart,
                      Profile **profile) {
    settle(recording, restart);
    return take_profile(recording, running, restart, profile);
}

static Status write_outputs(Recording *recording, bool complain) {
    Status first_failure = STATUS_OK;
    for (size_t i = 0; i < recording->outputs.count; i++) {
        const Output *output = &recording->outputs.items[i];
        Report report = {.profile = recording->result, .format = output->format};
        Status status = outputs_save(output, profile_write, &report);
        if (status && complain)
            outputs_complain(output->path, status);
        if (status && !first_failure) {
            first_failure = status;
            recording->failed_output = output->path;
        }
    }
    return first_failure;
}

static Status stop(Recording *recording, const lua_State *running, bool complain) {
    settle(recording, true);
    recording->detach(recording);
    Status status = take_profile(recording, running, false, &recording->result);
    leave_runtime(recording);
    free_samples(recording);
    heap_history_free(&recording->history);
    /* The files are the parent's, and a forked child's copy is out of date. */
    if (recording->process != process_id())
        return status;
    if (status) {
        if (complain)
            outputs_complain("the profile", status);
        return status;
    }
    profile_read_digests(recording->result);
    status = write_outputs(recording, complain);
    if (recording->on_stop)
        recording->on_stop(recording);
    return status;
}

Status recording_stop(Recording *recording, const lua_State *running, bool complain) {
    Runtime *runtime = recording->runtime;
    if (!runtime)
        return STATUS_OK;
    runtime->writing++;
    Status status = stop(recording, running, complain);
    runtime->writing--;
    return status;
}

void recording_discard(Recording *recording) {
    if (!recording->runtime)
        return;
    recording->detach(recording);
    leave_runtime(recording);
    free_samples(recording);
}

void recording_drop_handle(Recording *recording) {
    recording->has_handle = false;
    free_if_unowned(recording);
}
