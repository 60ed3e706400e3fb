#include "agent/exec/follower_result.h"

#include "agent/heap_look.h"
#include "core/os/address_space.h"
#include "core/os/child.h"
#include "core/os/clock.h"
#include "core/profile/export/writers.h"
#include "core/profile/line_digests.h"
#include "lalloc/hook.h"
#include "lheap/export/report.h"
#include "lprof/sampler.h"

#include <errno.h>

THREAD_LOCAL bool follower_is_writing;

static bool is_of_heap(const FollowerResult *result) {
    return result->spool->settings.purpose == FOR_WATCHED_HEAPS;
}

static Status save(const FollowerResult *result, Producer produce, const void *report) {
    return spool_save(result->spool, result->runtime->registered_as, result->began, produce,
                      report);
}

static Status save_profile(const FollowerResult *result, const Profile *profile) {
    return !profile ? ENOMEM
           : profile->tree.cells.count || profile->zones.count
               ? save(result, profile_write, &(Report){profile, FORMAT_LPROF_FILE})
               : STATUS_OK;
}

bool follower_result_may_have_data(const FollowerResult *result) {
    return !result->recording || result->recording->tree.cells.count ||
           pool_count(&result->runtime->contexts.zone_names);
}

static Status save_snapshot(const FollowerResult *result, Snapshot *snapshot) {
    return save(result, heap_write, &(HeapReport){snapshot, .format = FORMAT_LPROF_FILE});
}

static void before_look(HeapWatch *watch) {
    (void)watch;
    follower_is_writing = true;
}

static Status save_look(HeapWatch *watch, Occasion occasion, Snapshot *snapshot) {
    (void)occasion;
    return save_snapshot((FollowerResult *)watch, snapshot);
}

static void after_look(HeapWatch *watch, Occasion occasion, Status status) {
    FollowerResult *result = (FollowerResult *)watch;
    follower_is_writing = false;
    if (!status && occasion == OCCASION_ABOVE)
        result->on_complete(result);
}

typedef struct {
    const FollowerResult *result;
    bool may_collect;
} SnapshotJob;

static Status write_last_snapshot(void *context) {
    const SnapshotJob *job = context;
    const FollowerResult *result = job->result;
    CaptureOptions options = capture_options(result->spool->settings);
    options.collect = job->may_collect;
    options.at_exit = true;
    Snapshot *snapshot;
    Status status = heap_look_last(&result->heap, result->runtime->main, options, &snapshot);
    return status ? status : save_snapshot(result, snapshot);
}

/* A child takes it, so that its collection runs none of the program's finalizers early. */
static Status save_last_snapshot(const FollowerResult *result, bool may_collect) {
    if (!heap_look_wants_last(&result->heap))
        return STATUS_OK;
    if (!result->runtime->main)
        return STATUS_STATE_CLOSING;
    bool was_writing = follower_is_writing;
    follower_is_writing = true;
    address_space_release();
    Status status = child_run_quietly(write_last_snapshot, &(SnapshotJob){result, may_collect});
    address_space_reserve();
    follower_is_writing = was_writing;
    return status == NOTHING_TO_SAVE ? STATUS_OK : status;
}

/* Worker threads often block all signals. Letting SIGURG in is harmless, since it is ignored by
 * default. The thread's timer outlives its states, or it would never fire in those that are
 * short-lived. */
static void prepare_thread(const Recording *recording) {
    if (recording && recording->facts.kind != PROFILE_ALLOC) {
        tickers_unblock_signal();
        sampler_keep_ticking(recording);
    }
}

static void start_recording(FollowerResult *result) {
    const Settings *settings = &result->spool->settings;
    Recording *recording = settings_new_recording(settings);
    if (!recording)
        return;
    recording->options.pooled = true;
    prepare_thread(recording);
    if ((settings->purpose == FOR_TIME ? sampler_start : hook_start)(result->runtime, recording))
        recording_drop_handle(recording);
    else
        result->recording = recording;
}

static void drop_recording(FollowerResult *result) {
    if (result->recording) {
        recording_discard(result->recording);
        recording_drop_handle(result->recording);
    }
    result->recording = NULL;
}

void follower_result_begin(FollowerResult *result) {
    static const HeapKeeper KEEPER = {before_look, save_look, after_look};
    drop_recording(result);
    result->began = clock_calendar();
    if (!is_of_heap(result)) {
        start_recording(result);
    } else if (result->heap.runtime) {
        heap_watch_follow_fork(&result->heap);
    } else {
        result->heap = (HeapWatch){&KEEPER, KEEPS_BEST, capture_options(result->spool->settings)};
        heap_watch_start(&result->heap, result->runtime, &result->spool->settings);
    }
}

void follower_result_move_here(const FollowerResult *result) {
    prepare_thread(result->recording);
    sampler_follow(result->runtime);
}

Status follower_result_finish(FollowerResult *result) {
    if (!result->recording)
        return is_of_heap(result) ? save_last_snapshot(result, true) : ECANCELED;
    recording_stop(result->recording, result->runtime->main, false);
    return save_profile(result, result->recording->result);
}

Status follower_result_save_copy(const FollowerResult *result) {
    Runtime *runtime = result->runtime;
    runtime_check_state(runtime);
    runtime->exiting = true;
    if (is_of_heap(result))
        return save_last_snapshot(result, runtime->main && !vm_has_frames(runtime->main));
    Profile *profile = NULL;
    if (result->recording)
        recording_peek_cells(result->recording, runtime->main, &(Ids){0}, &profile);
    if (profile)
        profile_read_digests(profile);
    return save_profile(result, profile);
}

void follower_result_drop(FollowerResult *result) {
    drop_recording(result);
    heap_watch_stop(&result->heap);
}
