#include "core/profile/tracks.h"

#include "core/base/units.h"

#include <errno.h>

Track profile_own_track(const Profile *profile) {
    return (Track){.title = profile->title,
                   .timeline = profile->timeline,
                   .host_frames = profile->host_frames,
                   .zone_passes = profile->zone_passes,
                   .heap_sizes = profile->heap_sizes};
}

size_t track_event_count(const Track *track) {
    return track->timeline.count + track->host_frames.count + track->zone_passes.count +
           track->heap_sizes.count;
}

/* Returns false for lack of memory. */
static bool copy_events(Profile *profile, const Profile *other, const CellId *cells,
                        const Track *from, Track *to) {
    bool done = true;
    for (size_t i = 0; done && i < from->timeline.count; i++) {
        Moment moment = from->timeline.items[i];
        moment.cell = cells[moment.cell];
        done = moment.cell == NO_ID || VEC_PUSH(&to->timeline, moment);
    }
    for (size_t i = 0; done && i < from->host_frames.count; i++) {
        HostFrame frame = from->host_frames.items[i];
        frame.kept = false;
        frame.first_share = frame.share_count = 0;
        done = VEC_PUSH(&to->host_frames, frame);
    }
    for (size_t i = 0; done && i < from->zone_passes.count; i++) {
        ZonePass pass = from->zone_passes.items[i];
        pass.name = profile_add_string(profile, profile_string(other, pass.name));
        done = VEC_PUSH(&to->zone_passes, pass);
    }
    for (size_t i = 0; done && i < from->heap_sizes.count; i++)
        done = VEC_PUSH(&to->heap_sizes, from->heap_sizes.items[i]);
    return done;
}

static void drop_tracks_past_limits(Profile *profile) {
    while (profile->tracks.count > 1) {
        Track *tracks = profile->tracks.items;
        size_t least = 0;
        size_t events = 0;
        for (size_t i = 0; i < profile->tracks.count; i++) {
            events += track_event_count(&tracks[i]);
            least = track_event_count(&tracks[i]) < track_event_count(&tracks[least]) ? i : least;
        }
        if (profile->tracks.count <= MOST_TRACKS && events <= MOST_EVENTS_IN_TRACKS)
            return;
        track_free(&tracks[least]);
        memmove(tracks + least, tracks + least + 1,
                (--profile->tracks.count - least) * sizeof *tracks);
    }
}

void profile_add_tracks(Profile *profile, const Profile *other, const CellId *cells,
                        const LabelText *labels, size_t label_count) {
    Track own = profile_own_track(other);
    const Track *tracks = other->tracks.count ? other->tracks.items : &own;
    size_t count = other->tracks.count ? other->tracks.count : track_event_count(&own) > 0;
    int64_t delay = other->facts.started - profile->facts.started;
    for (const Track *from = tracks; from < tracks + count && !profile->status; from++) {
        Track *to = VEC_EXTEND(&profile->tracks, 1);
        if (!to || !copy_events(profile, other, cells, from, to)) {
            profile_fail(profile, ENOMEM);
            return;
        }
        to->title = profile_add_string(profile, profile_string(other, from->title));
        to->labels = profile_copy_label_set(profile, other, from->labels, labels, label_count);
        to->start = smaller(from->start + delay, FACT_LIMIT - 1);
        drop_tracks_past_limits(profile);
    }
}

/* A kept frame's totals become those of the shares that are left. */
static bool copy_shares(Profile *profile, const Profile *other, const CellId *cells,
                        const HostFrame *from, HostFrame *to) {
    *to = *from;
    to->first_share = profile->shares.count;
    for (size_t i = 0; i < from->share_count; i++) {
        Share share = other->shares.items[from->first_share + i];
        share.cell = cells[share.cell];
        for (size_t metric = 0; share.cell == NO_ID && metric < HOST_FRAME_METRICS; metric++)
            to->totals[metric] = larger(to->totals[metric] - share.values[metric], 0);
        if (share.cell != NO_ID && !VEC_PUSH(&profile->shares, share))
            return false;
    }
    to->share_count = profile->shares.count - to->first_share;
    return true;
}

void profile_copy_events(Profile *profile, const Profile *other, const CellId *cells) {
    Track from = profile_own_track(other);
    Track own = {0};
    bool done = copy_events(profile, other, cells, &from, &own);
    profile->facts.host_frame_count = other->facts.host_frame_count;
    profile->timeline = own.timeline;
    profile->host_frames = own.host_frames;
    profile->zone_passes = own.zone_passes;
    profile->heap_sizes = own.heap_sizes;
    for (size_t i = 0; done && i < own.host_frames.count; i++)
        done = copy_shares(profile, other, cells, &from.host_frames.items[i],
                           &own.host_frames.items[i]);
    profile_fail(profile, done ? STATUS_OK : ENOMEM);
    if (other->tracks.count)
        profile_add_tracks(profile, other, cells, NULL, 0);
}
