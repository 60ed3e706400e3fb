#include "embed/recording_handle.h"

#include "core/runtime/recording/recording_control.h"
#include "embed/errors.h"
#include "embed/structs.h"
#include "embed/values.h"

#include <errno.h>

Status recording_handle_check(const lprof_Recording *handle) {
    if (handle && !handle->stopped)
        return STATUS_OK;
    return error_note_detail(EINVAL, handle ? "the recording is stopped" : "the recording is NULL");
}

void recording_handle_free(lprof_Recording *handle) {
    handle->stopped = true;
    if (handle->in_callback)
        return;
    recording_drop_handle(handle->recording);
    last_frame_free(&handle->last_frame);
    VEC_FREE(&handle->rows);
    VEC_FREE(&handle->row_pointers);
    free(handle);
}

static lprof_Row to_row(const LastFrame *last, const FrameRow *from, bool is_zone) {
    lprof_Row row = EMPTY_ROW;
    row.name = last_frame_text(last, from->name).bytes;
    row.name_size = from->name.size;
    if (is_zone) {
        row.count = from->tally.count;
        row.total = to_seconds(from->tally.total);
        row.longest = to_seconds(from->tally.longest);
    } else {
        row.source = last_frame_text(last, from->source).bytes;
        row.kind = FUNCTION_KIND_NAMES[from->kind];
        row.line = from->line;
        row.self = to_amount(last->kind, from->self);
        row.total = to_amount(last->kind, from->total);
    }
    return row;
}

/* Until another frame ends, this writes the same rows to the same places. */
static bool describe_rows(lprof_Recording *handle, lprof_Frame *frame) {
    const LastFrame *last = &handle->last_frame;
    size_t zones = last->zones.count;
    size_t count = zones + last->functions.count;
    handle->rows.any.source = handle->row_pointers.any.source = MEMORY_PAGES;
    handle->rows.count = handle->row_pointers.count = 0;
    if (!VEC_EXTEND(&handle->rows, count) || !VEC_EXTEND(&handle->row_pointers, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        handle->rows.items[i] = to_row(
            last, i < zones ? &last->zones.items[i] : &last->functions.items[i - zones], i < zones);
        handle->row_pointers.items[i] = &handle->rows.items[i];
    }
    frame->zones = (lprof_Rows){zones, handle->row_pointers.items};
    frame->functions = (lprof_Rows){count - zones, handle->row_pointers.items + zones};
    return true;
}

/* For lack of memory, the frame has its figures but may lack rows. */
static Status describe_last_frame(lprof_Recording *handle, lprof_Frame *frame) {
    *frame = (lprof_Frame){.size = sizeof *frame};
    if (!handle->recording->runtime)
        return STATUS_OK;
    LastFrame *last = &handle->last_frame;
    bool whole = last_frame_update(last, handle->recording);
    frame->index = last->frame.index;
    frame->duration = to_seconds(last->frame.duration);
    frame->gc_time = to_seconds(last->frame.gc_time);
    frame->allocated = last->frame.allocated;
    frame->total = to_amount(last->kind, last->frame.totals[0]);
    return describe_rows(handle, frame) && whole ? STATUS_OK : ENOMEM;
}

EXPORTED int lprof_last_frame(lprof_Recording *handle, lprof_Frame *wanted) {
    lprof_Frame frame = {0};
    Status status = recording_handle_check(handle);
    if (!status)
        status = error_note(describe_last_frame(handle, &frame), NULL);
    Status written = WRITE_STRUCT(wanted, &frame, functions);
    return written ? written : status;
}

static void call_back(void *context) {
    lprof_Recording *handle = context;
    lprof_Frame frame;
    describe_last_frame(handle, &frame);
    handle->in_callback = true;
    handle->callback(handle->callback_ud, handle, &frame);
    handle->in_callback = false;
    if (handle->stopped)
        recording_handle_free(handle);
}

EXPORTED int lprof_on_slow_frame(lprof_Recording *handle, double seconds,
                                 lprof_FrameCallback callback, void *ud) {
    if (recording_handle_check(handle))
        return EINVAL;
    if (!(seconds >= 0))
        return error_note_detail(EINVAL, "the threshold must be a number of seconds from 0");
    handle->callback = callback;
    handle->callback_ud = ud;
    FrameWatch *watch = &handle->recording->host_frames.watch;
    watch->notify = callback ? call_back : NULL;
    watch->context = handle;
    watch->due &= callback != NULL;
    if (seconds == 0)
        watch->threshold = handle->recording->facts.slow_frames;
    else if (seconds < to_seconds(FACT_LIMIT))
        watch->threshold = (int64_t)(seconds * (double)NS_PER_SECOND);
    else
        watch->threshold = FACT_LIMIT;
    return STATUS_OK;
}
