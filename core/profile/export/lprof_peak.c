#include "core/profile/export/lprof_peak.h"

#include "core/profile/export/lprof_events.h"

void profile_put_peak(const void *document, Sink *sink) {
    const Profile *profile = document;
    CONTAINER_PUT(sink, profile->facts.peak == PEAK_OF_EACH_STATE, profile->tree.cells.count);
    for (size_t i = 0; i < profile->tree.cells.count; i++)
        container_put_int(sink, profile->tree.cells.items[i].values[METRIC_PEAK_BYTES]);
    heap_sizes_put(&profile->heap_sizes, sink);
}

void profile_get_peak(Reader *reader, void *result) {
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
    heap_sizes_get(reader, profile->facts.duration, &profile->heap_sizes);
}
