#include "agent/auto_output.h"

#include "agent/heap_look.h"
#include "core/os/address_space.h"
#include "core/os/file.h"
#include "core/profile/export/writers.h"
#include "core/profile/line_digests.h"
#include "lheap/dump.h"
#include "lheap/export/report.h"

#include <errno.h>

/* A child's status when it has written its snapshot, but could not remove the trigger file. It
 * borrows a number that writing never gives. */
enum { TRIGGER_STAYS = STATUS_BAD_OPTION };

typedef struct {
    AutoOutput *output;
    lua_State *running;
    bool at_exit;
} Job;

/* If the pattern has no %n or %t, each file replaces the last. */
static bool keeps_each_file(const AutoOutput *output) {
    return series_uses(&output->series, 'n') || series_uses(&output->series, 't');
}

/* Adds a written file to the series, or reports the first failure. Takes ownership of `path`. */
static void conclude(AutoOutput *output, char *path, Status status) {
    if (status && !output->complained)
        outputs_complain(path ? path : output->series.pattern, status);
    output->complained = output->complained || status;
    if (status)
        free(path);
    else
        series_add(&output->series, path);
}

/* A file that replaces the last must hold everything so far, so the recording is not restarted. */
static Status write_profile(const Job *job, const char *path) {
    Profile *profile;
    Status status = recording_peek(job->output->recording, job->running,
                                   keeps_each_file(job->output), &profile);
    if (status)
        return status;
    profile_read_digests(profile);
    status = file_save(path, profile_write, &(Report){profile, job->output->format});
    profile_release(profile);
    return status;
}

static Status save_snapshot(const AutoOutput *output, Snapshot *snapshot) {
    HeapReport report = {snapshot, .format = output->format};
    return output->childs_path
               ? file_save(heap_look_touch(output->childs_path), heap_write, &report)
               : ENOMEM;
}

/* The child removes the trigger, since the program may be idle by the time that it is done. */
static Status write_in_child(void *context) {
    const Job *job = context;
    const AutoOutput *output = job->output;
    CaptureOptions options = output->watch.options;
    options.at_exit = job->at_exit;
    Snapshot *snapshot = NULL;
    Status status = job->at_exit ? heap_look_last(&output->watch, job->running, options, &snapshot)
                                 : heap_look_now(job->running, options, &snapshot);
    status = status ? status : save_snapshot(output, snapshot);
    heap_look_done(snapshot);
    if (!status && output->child_answers_trigger && trigger_file_remove(&output->trigger))
        return TRIGGER_STAYS;
    return status;
}

static void reap(AutoOutput *output, bool wait) {
    if (!output->childs_path || !dump_fork_ended(&output->child, output->childs_path, wait))
        return;
    Status status = output->child.status;
    bool is_harmless = status == TRIGGER_STAYS || status == NOTHING_TO_SAVE;
    conclude(output, output->childs_path, is_harmless ? STATUS_OK : status);
    if (status && output->child_answers_trigger)
        trigger_file_dismiss(&output->trigger);
    output->childs_path = NULL;
}

static void start_writing(Job job) {
    AutoOutput *output = job.output;
    char *path = series_next(&output->series);
    if (!job.running && !output->recording) {
        conclude(output, path, STATUS_STATE_CLOSING);
        return;
    }
    if (!path || output->recording) {
        conclude(output, path, path ? write_profile(&job, path) : ENOMEM);
        return;
    }
    if (!job.at_exit && !keeps_each_file(output))
        output->watch.kept = OCCASION_NONE;
    output->childs_path = path;
    Status status = heap_look_aside(write_in_child, &job, file_descriptor_of(path), &output->child);
    if (status) {
        output->childs_path = NULL;
        conclude(output, path, status);
    }
}

static void write_next(Job job, bool is_due) {
    AutoOutput *output = job.output;
    reap(output, job.at_exit);
    if (output->childs_path)
        return;
    bool is_asked_for = trigger_file_is_there(&output->trigger);
    output->child_answers_trigger = is_asked_for;
    if (is_due || is_asked_for)
        start_writing(job);
    if (is_asked_for && !output->childs_path)
        trigger_file_dismiss(&output->trigger);
}

void auto_output_write(AutoOutput *output, lua_State *running, bool is_due) {
    write_next((Job){output, running}, is_due);
}

void auto_output_write_profile(AutoOutput *output, lua_State *running) {
    start_writing((Job){output, running});
}

void auto_output_write_last(AutoOutput *output, lua_State *main) {
    if (!output->recording)
        address_space_release();
    write_next((Job){output, main, true},
               output->recording || heap_look_wants_last(&output->watch));
    reap(output, true);
}

void auto_output_prepare(AutoOutput *output) {
    output->watch.keeping = keeps_each_file(output) ? KEEPS_ALL : KEEPS_BEST;
    char *path = series_next(&output->series);
    Status status = path ? file_check(path) : ENOMEM;
    if (!status && !keeps_each_file(output) && file_is_stream(path))
        output->watch.keeping = KEEPS_FIRST;
    if (status)
        conclude(output, path, status);
    else
        free(path);
}

static void before_look(HeapWatch *watch) {
    AutoOutput *output = (AutoOutput *)watch;
    reap(output, true);
    output->childs_path = series_next(&output->series);
}

static Status save_look(HeapWatch *watch, Occasion occasion, Snapshot *snapshot) {
    (void)occasion;
    return save_snapshot((AutoOutput *)watch, snapshot);
}

static void after_look(HeapWatch *watch, Occasion occasion, Status status) {
    AutoOutput *output = (AutoOutput *)watch;
    heap_look_complain(occasion, status);
    if (occasion && !status)
        series_add(&output->series, output->childs_path);
    else
        free(output->childs_path);
    output->childs_path = NULL;
}

const HeapKeeper AUTO_OUTPUT_KEEPER = {before_look, save_look, after_look};
