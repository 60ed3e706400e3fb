#include "embed/result.h"

#include "core/base/file.h"
#include "core/profile/writers.h"
#include "core/vm/lua_api.h"
#include "lheap/report.h"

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
        return EINVAL;
    Document document = {result, 0};
    while (document.format < FORMAT_COUNT && strcmp(format, format_name(document.format)) != 0)
        document.format++;
    return can_hold(&document) ? sink_run(produce, &document, to_writer, &(Destination){writer, ud})
                               : STATUS_BAD_FORMAT;
}

EXPORTED int lprof_save(const lprof_Result *result, const char *path) {
    if (!result || !path)
        return EINVAL;
    Document document = {result, 0};
    return format_from_path(path, &document.format) && can_hold(&document)
               ? file_save(path, produce, &document)
               : STATUS_BAD_FORMAT;
}

EXPORTED void lprof_free(lprof_Result *result) {
    if (!result)
        return;
    profile_release(result->profile);
    snapshot_release(result->snapshot);
    free(result);
}

EXPORTED const char *lprof_strerror(int code) {
    return status_message(code);
}
