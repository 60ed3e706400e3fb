#include "core/profile/export/lprof_peak.h"

#include "core/profile/profile.h"

#include <errno.h>

void profile_put_peak(const void *document, Sink *sink) {
    const Profile *profile = document;
    CONTAINER_PUT(sink, profile->facts.peak == PEAK_OF_EACH_STATE, profile->tree.cells.count);
    for (size_t i = 0; i < profile->tree.cells.count; i++)
        container_put_int(sink, profile->tree.cells.items[i].values[METRIC_PEAK_BYTES]);
    CONTAINER_PUT(sink, profile->heap_sizes.count);
    for (size_t i = 0; i < profile->heap_sizes.count; i++) {
        const HeapSize *size = &profile->heap_sizes.items[i];
        CONTAINER_PUT(sink, (uint64_t)(size->at - (i ? size[-1].at : 0)), (uint64_t)size->bytes,
                      (uint64_t)size->live_bytes);
    }
}

static void get_sizes(Reader *reader, Profile *profile) {
    HeapSize size = {0};
    EACH_ITEM (reader, MOST_HEAP_SIZES + 1) {
        size.at += (int64_t)reader_uint(reader, (uint64_t)(profile->facts.duration - size.at) + 1);
        size.bytes = (int64_t)reader_uint(reader, FACT_LIMIT);
        size.live_bytes = (int64_t)reader_uint(reader, FACT_LIMIT);
        if (!VEC_PUSH(&profile->heap_sizes, size))
            reader_fail(reader, ENOMEM);
    }
}

void profile_get_peak(Reader *reader, Content content, void *result) {
    (void)content;
    Profile *profile = result;
    bool valid = profile->facts.kind == PROFILE_ALLOC && !profile->facts.peak;
    profile->facts.peak = reader_id(reader, 2) ? PEAK_OF_EACH_STATE : PEAK_OF_ONE_STATE;
    valid = valid && reader_id(reader, NO_ID) == profile->tree.cells.count;
    for (CellId id = 0; valid && id < profile->tree.cells.count && reader_ok(reader); id++) {
        int64_t bytes = reader_int(reader);
        valid = bytes >= 0 || profile->facts.is_diff;
        profile_add_amount(profile, id, METRIC_PEAK_BYTES, bytes);
    }
    reader_fail(reader, valid ? profile->status : STATUS_FILE_DAMAGED);
    get_sizes(reader, profile);
}
