/* The functions of the C API that write a result in some format. */
#include "lheap/export/report.h"

#include "core/os/file.h"
#include "core/profile/export/writers.h"
#include "embed/errors.h"
#include "embed/options.h"
#include "embed/result.h"
#include "embed/structs.h"

#include <errno.h>
#include <inttypes.h>

typedef struct {
    Styled styled; /* of one of the next two */
    Report report;
    HeapReport heap_report;
    FormatSet formats;
    lprof_Result *difference; /* owned; NULL without a base */
    VEC(Snapshot *) series;
} Document;

static void document_free(Document *document) {
    lprof_free(document->difference);
    VEC_FREE(&document->series);
}

static Status prepare_profile(const lprof_Result *result, const lprof_ReportOptions *options,
                              Format format, Document *document) {
    const char *foreign = options->class_name     ? "class_name"
                          : options->text         ? "text"
                          : options->id           ? "id"
                          : options->series_count ? "series"
                                                  : NULL;
    if (foreign)
        return error_note_format(STATUS_BAD_OPTION, "option '%s' is for heap snapshots", foreign);
    size_t view;
    if (read_choice("view", options->view, VIEW_NAMES, &view))
        return STATUS_BAD_OPTION;
    if (view == VIEW_LABELS && !options->key)
        return error_note_detail(STATUS_BAD_OPTION, "the view 'labels' needs the option 'key'");
    if (view == VIEW_CALLERS && !options->name)
        return error_note_detail(STATUS_BAD_OPTION, "the view 'callers' needs the option 'name'");
    Status status =
        options->base ? lprof_diff(result, options->base, &document->difference) : STATUS_OK;
    if (status)
        return status;
    const Profile *profile = (options->base ? document->difference : result)->profile;
    document->report = (Report){.profile = profile,
                                .format = format,
                                .view = (View)view,
                                .limit = options->limit,
                                .key = span_or_empty(options->key),
                                .name = span_or_empty(options->name)};
    if (read_arrangement(options->sort, options->by, &document->report))
        return STATUS_BAD_OPTION;
    document->styled = (Styled){profile_write, &document->report};
    document->formats = profile_formats(&profile->facts);
    return read_metric(profile, options->metric, &document->report.metric);
}

static Status read_series(const lprof_Result *last, const lprof_ReportOptions *options,
                          Document *document) {
    if (options->base)
        return error_note_detail(STATUS_BAD_OPTION, "give the option 'base' or 'series', not both");
    for (size_t i = 0; i <= options->series_count; i++) {
        const lprof_Result *item = last;
        if (i < options->series_count)
            item = options->series ? options->series[i] : NULL;
        if (!item)
            return error_note_detail(EINVAL, "the series or one of its snapshots is NULL");
        if (result_check_alike(last, item, "compare"))
            return EINVAL;
        if (!VEC_PUSH(&document->series, item->snapshot))
            return error_note(ENOMEM, NULL);
    }
    document->heap_report.base = document->series.items[0];
    document->heap_report.series = document->series.items;
    document->heap_report.series_count = document->series.count;
    return STATUS_OK;
}

static Status prepare_snapshot(const lprof_Result *result, const lprof_ReportOptions *options,
                               Format format, Document *document) {
    const char *foreign = options->metric ? "metric"
                          : options->key  ? "key"
                          : options->name ? "name"
                          : options->sort ? "sort"
                          : options->by   ? "by"
                                          : NULL;
    if (foreign)
        return error_note_format(STATUS_BAD_OPTION, "option '%s' is for profiles", foreign);
    size_t view;
    if (read_choice("view", options->view, HEAP_VIEW_NAMES, &view))
        return STATUS_BAD_OPTION;
    if (view == HEAP_FIND && !options->text)
        return error_note_detail(STATUS_BAD_OPTION, "the view 'find' needs the option 'text'");
    ObjectIndex object = view == HEAP_OBJECT
                             ? graph_find_id(&result->snapshot->graph, (uint64_t)options->id)
                             : STATE;
    if (object == NO_ID)
        return error_note_format(ENOENT, "the snapshot has no object with id %" PRId64,
                                 options->id);
    document->heap_report = (HeapReport){.snapshot = result->snapshot,
                                         .base = options->base ? options->base->snapshot : NULL,
                                         .format = format,
                                         .view = (HeapView)view,
                                         .limit = options->limit,
                                         .class_name = span_or_empty(options->class_name),
                                         .object = object,
                                         .text = span_or_empty(options->text)};
    document->styled = (Styled){heap_write, &document->heap_report};
    document->formats = heap_formats(options->base || options->series_count);
    return options->series_count ? read_series(result, options, document) : STATUS_OK;
}

/* `format` is FORMAT_COUNT if `subject`, a format's name or a path, stands for none. The document
 * starts zeroed, and the caller frees it. */
static Status prepare(const lprof_Result *result, const lprof_ReportOptions *given, Format format,
                      const char *subject, Document *document) {
    lprof_ReportOptions options;
    if (READ_STRUCT(given, &options, series_count))
        return STATUS_BAD_OPTION;
    if (options.base && result_check_alike(result, options.base, "compare"))
        return EINVAL;
    options.limit = options.limit < INT64_MAX ? options.limit : INT64_MAX;
    Status status =
        (result->profile ? prepare_profile : prepare_snapshot)(result, &options, format, document);
    document->styled.style = (TextStyle){options.width, options.color > 0};
    if (!status && !(document->formats & FORMAT_BIT(format)))
        return error_note(STATUS_BAD_FORMAT, subject);
    return status;
}

typedef struct {
    lprof_Writer writer;
    void *ud;
} Destination;

static Status to_writer(void *context, Span bytes) {
    const Destination *destination = context;
    return destination->writer(destination->ud, bytes.bytes, bytes.size) ? STATUS_WRITER_FAILED
                                                                         : STATUS_OK;
}

EXPORTED int lprof_write_report(const lprof_Result *result, const char *name,
                                const lprof_ReportOptions *options, lprof_Writer writer, void *ud) {
    if (!result || !name || !writer)
        return error_note_detail(EINVAL, "the result, the format or the writer is NULL");
    Format format = format_from_name(span_of(name));
    Document document = {0};
    Status status = prepare(result, options, format, name, &document);
    if (!status)
        status = error_note(
            sink_run(sink_styled, &document.styled, to_writer, &(Destination){writer, ud}), NULL);
    document_free(&document);
    return status;
}

EXPORTED int lprof_save_report(const lprof_Result *result, const char *path,
                               const lprof_ReportOptions *options) {
    if (!result || !path)
        return error_note_detail(EINVAL, "the result or the path is NULL");
    Format format;
    if (!format_from_path(path, &format))
        format = FORMAT_COUNT;
    Document document = {0};
    Status status = prepare(result, options, format, path, &document);
    if (!status)
        status = error_note(file_save(path, sink_styled, &document.styled), path);
    document_free(&document);
    return status;
}

EXPORTED int lprof_write(const lprof_Result *result, const char *format, lprof_Writer writer,
                         void *ud) {
    return lprof_write_report(result, format, NULL, writer, ud);
}

EXPORTED int lprof_save(const lprof_Result *result, const char *path) {
    return lprof_save_report(result, path, NULL);
}
