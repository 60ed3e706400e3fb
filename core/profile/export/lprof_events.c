#include "core/profile/export/lprof_events.h"

#include "core/base/units.h"
#include "core/profile/export/lprof_parts.h"
#include "core/profile/tracks.h"

/* Reads a number that is stored as what it adds to the one before. */
static int64_t get_later(Reader *reader, int64_t previous) {
    return previous + (int64_t)reader_uint(reader, (uint64_t)(FACT_LIMIT - previous));
}

/* The same for a number that may also fall. */
static int64_t get_changed(Reader *reader, int64_t previous) {
    int64_t change = reader_int(reader);
    reader_expect(reader, change >= -previous && change < FACT_LIMIT - previous);
    return reader_ok(reader) ? previous + change : 0;
}

static void put_timeline(const MomentSeries *timeline, Sink *sink) {
    CONTAINER_PUT(sink, timeline->count);
    for (size_t i = 0; i < timeline->count; i++) {
        const Moment *moment = &timeline->items[i];
        int64_t gap = moment->end - (i ? moment[-1].end : 0);
        CONTAINER_PUT(sink, (uint64_t)gap, (uint64_t)moment->weight, moment->cell);
    }
}

/* `unspent` is the profile's time that no timeline has taken yet. */
static void get_timeline(Reader *reader, const Profile *profile, int64_t *unspent,
                         MomentSeries *timeline) {
    Moment moment = {0};
    EACH_ITEM (reader, NO_ID) {
        moment.end = get_later(reader, moment.end);
        moment.weight = (int64_t)reader_uint(reader, (uint64_t)*unspent + 1);
        moment.cell = reader_id(reader, profile->tree.cells.count);
        *unspent -= moment.weight;
        reader_stored(reader, VEC_PUSH(timeline, moment));
    }
}

static void put_host_frames(const Profile *profile, const HostFrameSeries *frames, Sink *sink) {
    CONTAINER_PUT(sink, frames->count);
    for (size_t i = 0; i < frames->count; i++) {
        const HostFrame *frame = &frames->items[i];
        int64_t skipped = frame->index - (i ? frame[-1].index : 0) - 1;
        CONTAINER_PUT(sink, (uint64_t)skipped, (uint64_t)frame->duration, (uint64_t)frame->gc_time,
                      (uint64_t)frame->allocated, (uint64_t)frame->totals[0],
                      (uint64_t)frame->totals[1], frame->kept, frame->share_count);
        for (size_t at = frame->first_share; at < frame->first_share + frame->share_count; at++) {
            const Share *share = &profile->shares.items[at];
            CONTAINER_PUT(sink, share->cell, (uint64_t)share->values[0],
                          (uint64_t)share->values[1]);
        }
    }
}

static void get_shares(Reader *reader, Profile *profile, HostFrame *frame) {
    frame->first_share = profile->shares.count;
    /* Cells of a recording can become one in its profile, so shares may outnumber cells. */
    EACH_ITEM (reader, MAX_CELLS + 1) {
        Share share = {.cell = reader_id(reader, profile->tree.cells.count)};
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
            share.values[metric] = profile_get_fact(reader);
        reader_stored(reader, VEC_PUSH(&profile->shares, share));
    }
    frame->share_count = profile->shares.count - frame->first_share;
}

/* Each starts where the one before it ends, until the details say otherwise. */
static void get_host_frames(Reader *reader, Profile *profile, int64_t last_index,
                            HostFrameSeries *frames) {
    HostFrame frame = {0};
    EACH_ITEM (reader, NO_ID) {
        frame.index += (int64_t)reader_uint(reader, (uint64_t)(last_index - frame.index)) + 1;
        frame.start = host_frame_end(&frame);
        frame.duration = profile_get_fact(reader);
        frame.gc_time = profile_get_fact(reader);
        frame.allocated = profile_get_fact(reader);
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
            frame.totals[metric] = profile_get_fact(reader);
        frame.kept = reader_id(reader, 2);
        get_shares(reader, profile, &frame);
        reader_stored(reader, VEC_PUSH(frames, frame));
    }
}

void profile_put_order(const void *document, Sink *sink) {
    const Profile *profile = document;
    put_timeline(&profile->timeline, sink);
    put_host_frames(profile, &profile->host_frames, sink);
}

void profile_get_order(Reader *reader, void *result) {
    Profile *profile = result;
    reader_expect(reader, !profile->timeline.count && !profile->host_frames.count &&
                              !profile->tracks.count);
    int64_t unspent = profile->magnitudes[METRIC_TIME];
    get_timeline(reader, profile, &unspent, &profile->timeline);
    get_host_frames(reader, profile, profile->facts.host_frame_count, &profile->host_frames);
}

static int64_t gap_before(const HostFrameSeries *frames, size_t at) {
    return larger(frames->items[at].start - (at ? host_frame_end(&frames->items[at - 1]) : 0), 0);
}

bool profile_has_details(const Profile *profile) {
    bool has_some = profile->zone_passes.count;
    for (size_t i = 0; !has_some && i < profile->host_frames.count; i++)
        has_some = gap_before(&profile->host_frames, i);
    for (size_t i = 0; !has_some && i < profile->timeline.count; i++)
        has_some = profile->timeline.items[i].heap_bytes;
    return has_some;
}

static void put_details(const Track *track, Sink *sink) {
    for (size_t i = 0; i < track->host_frames.count; i++)
        CONTAINER_PUT(sink, (uint64_t)gap_before(&track->host_frames, i));
    for (size_t i = 0; i < track->timeline.count; i++) {
        const Moment *moment = &track->timeline.items[i];
        container_put_int(sink, moment->heap_bytes - (i ? moment[-1].heap_bytes : 0));
    }
    CONTAINER_PUT(sink, track->zone_passes.count);
    for (size_t i = 0; i < track->zone_passes.count; i++) {
        const ZonePass *pass = &track->zone_passes.items[i];
        container_put_int(sink, pass->end - (i ? pass[-1].end : 0));
        CONTAINER_PUT(sink, (uint64_t)(pass->end - larger(pass->start, 0)), pass->name,
                      pass->coroutine);
    }
}

static void get_details(Reader *reader, const Profile *profile, Track *track) {
    for (size_t i = 0; i < track->host_frames.count; i++) {
        HostFrame *frame = &track->host_frames.items[i];
        frame->start = get_later(reader, i ? host_frame_end(frame - 1) : 0);
    }
    for (size_t i = 0; i < track->timeline.count; i++) {
        Moment *moment = &track->timeline.items[i];
        moment->heap_bytes = get_changed(reader, i ? moment[-1].heap_bytes : 0);
    }
    ZonePass pass = {0};
    EACH_ITEM (reader, NO_ID) {
        pass.end = get_changed(reader, pass.end);
        pass.start = pass.end - (int64_t)reader_uint(reader, (uint64_t)pass.end + 1);
        pass.name = reader_id(reader, pool_count(&profile->strings));
        pass.coroutine = reader_id(reader, (uint64_t)UINT32_MAX + 1);
        reader_stored(reader, VEC_PUSH(&track->zone_passes, pass));
    }
}

void profile_put_details(const void *document, Sink *sink) {
    Track own = profile_own_track(document);
    put_details(&own, sink);
}

void profile_get_details(Reader *reader, void *result) {
    Profile *profile = result;
    reader_expect(reader, !profile->zone_passes.count);
    Track own = profile_own_track(profile);
    get_details(reader, profile, &own);
    profile->zone_passes = own.zone_passes;
}

void heap_sizes_put(const SizeSeries *sizes, Sink *sink) {
    CONTAINER_PUT(sink, sizes->count);
    for (size_t i = 0; i < sizes->count; i++) {
        const HeapSize *size = &sizes->items[i];
        CONTAINER_PUT(sink, (uint64_t)(size->at - (i ? size[-1].at : 0)), (uint64_t)size->bytes,
                      (uint64_t)size->live_bytes);
    }
}

void heap_sizes_get(Reader *reader, int64_t end, SizeSeries *sizes) {
    HeapSize size = {0};
    EACH_ITEM (reader, MOST_HEAP_SIZES + 1) {
        size.at += (int64_t)reader_uint(reader, (uint64_t)(end - size.at) + 1);
        size.bytes = profile_get_fact(reader);
        size.live_bytes = profile_get_fact(reader);
        reader_stored(reader, VEC_PUSH(sizes, size));
    }
}

void profile_put_tracks(const void *document, Sink *sink) {
    const Profile *profile = document;
    CONTAINER_PUT(sink, profile->tracks.count);
    for (size_t i = 0; i < profile->tracks.count; i++) {
        const Track *track = &profile->tracks.items[i];
        CONTAINER_PUT(sink, track->title, track->labels, (uint64_t)track->start);
        put_timeline(&track->timeline, sink);
        put_host_frames(profile, &track->host_frames, sink);
        put_details(track, sink);
        heap_sizes_put(&track->heap_sizes, sink);
    }
}

void profile_get_tracks(Reader *reader, void *result) {
    Profile *profile = result;
    reader_expect(reader, !profile->tracks.count && !profile->timeline.count);
    size_t shares = profile->shares.count;
    int64_t unspent = profile->magnitudes[METRIC_TIME];
    EACH_ITEM (reader, MOST_TRACKS + 1) {
        Track *track = VEC_EXTEND(&profile->tracks, 1);
        reader_stored(reader, track);
        if (!track)
            return;
        track->title = reader_id(reader, pool_count(&profile->strings));
        track->labels = reader_id(reader, pool_count(&profile->label_sets) + 1);
        track->start = profile_get_fact(reader);
        get_timeline(reader, profile, &unspent, &track->timeline);
        get_host_frames(reader, profile, FACT_LIMIT - 1, &track->host_frames);
        get_details(reader, profile, track);
        heap_sizes_get(reader, FACT_LIMIT - 1, &track->heap_sizes);
    }
    reader_expect(reader, profile->shares.count == shares);
}
