#include "embed/result.h"

#include "core/base/file.h"
#include "core/profile/export/writers.h"
#include "core/vm/layout/lua_api.h"
#include "embed/errors.h"
#include "lheap/export/report.h"

#include <errno.h>

struct lprof_Result {
    Profile *profile;
    Snapshot *snapshot;
};

Status result_new(Profile *profile, Snapshot *snapshot, lprof_Result **out) {
    *out = malloc(sizeof **out);
    if (*out) {
        **out = (lprof_Result){profile, snapshot};
        return STATUS_OK;
    }
    profile_release(profile);
    snapshot_release(snapshot);
    return ENOMEM;
}

typedef struct {
    const lprof_Result *result;
    Format format;
} Document;

static bool can_hold(const Document *document) {
    const Profile *profile = document->result->profile;
    return (profile ? profile_formats(&profile->facts) : heap_formats(false)) &
           FORMAT_BIT(document->format);
}

static void produce(const void *context, Sink *sink) {
    const Document *document = context;
    if (document->result->profile)
        profile_write(&(Report){document->result->profile, document->format}, sink);
    else
        heap_write(&(HeapReport){document->result->snapshot, .format = document->format}, sink);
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

EXPORTED int lprof_write(const lprof_Result *result, const char *format, lprof_Writer writer,
                         void *ud) {
    if (!result || !format || !writer)
        return error_note_detail(EINVAL, "the result, the format or the writer is NULL");
    Document document = {result, 0};
    while (document.format < FORMAT_COUNT && strcmp(format, format_name(document.format)) != 0)
        document.format++;
    return can_hold(&document)
               ? error_note(sink_run(produce, &document, to_writer, &(Destination){writer, ud}),
                            NULL)
               : error_note(STATUS_BAD_FORMAT, format);
}

EXPORTED int lprof_save(const lprof_Result *result, const char *path) {
    if (!result || !path)
        return error_note_detail(EINVAL, "the result or the path is NULL");
    Document document = {result, 0};
    bool known = format_from_path(path, &document.format) && can_hold(&document);
    return error_note(known ? file_save(path, produce, &document) : STATUS_BAD_FORMAT, path);
}

EXPORTED void lprof_free(lprof_Result *result) {
    if (!result)
        return;
    profile_release(result->profile);
    snapshot_release(result->snapshot);
    free(result);
}
