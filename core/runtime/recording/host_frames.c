#include "core/runtime/recording/host_frames.h"

#include <errno.h>

void host_frames_toggle_open(HostFrames *host_frames, CallTree *tree) {
    for (size_t i = 0; i < host_frames->touched.count; i++) {
        Share *share = &host_frames->touched.items[i];
        Share before = *share;
        memcpy(share->values, tree->cells.items[share->cell].values, sizeof before.values);
        memcpy(tree->cells.items[share->cell].values, before.values, sizeof before.values);
    }
}

/* Copies the open host frame into `kept`, whose memory is used again. */
static void copy_open(const HostFrames *host_frames, const FrameZones *zones, KeptHostFrame *kept) {
    bool whole = true;
    kept->shares.count = kept->zones.count = 0;
    for (size_t i = 0; whole && i < host_frames->touched.count; i++)
        whole = VEC_PUSH(&kept->shares, host_frames->touched.items[i]);
    for (size_t i = 0; whole && i < zones->count; i++)
        whole = VEC_PUSH(&kept->zones, zones->items[i]);
    kept->frame = host_frames->open;
    kept->frame.kept = whole;
}

static void keep_if_among_slowest(HostFrames *host_frames, const FrameZones *zones) {
    bool full = host_frames->slowest.count == SLOWEST_HOST_FRAMES;
    if (full ? host_frames->open.duration <=
                   host_frames->slowest.items[host_frames->fastest_kept].frame.duration
             : !VEC_EXTEND(&host_frames->slowest, 1))
        return;
    size_t slot = full ? host_frames->fastest_kept : host_frames->slowest.count - 1;
    copy_open(host_frames, zones, &host_frames->slowest.items[slot]);
    for (size_t i = 0; host_frames->slowest.count == SLOWEST_HOST_FRAMES && i < SLOWEST_HOST_FRAMES;
         i++) {
        if (host_frames->slowest.items[i].frame.duration <
            host_frames->slowest.items[host_frames->fastest_kept].frame.duration)
            host_frames->fastest_kept = i;
    }
}

void host_frames_end(HostFrames *host_frames, CallTree *tree, const FrameZones *zones, bool keep) {
    host_frames->open.index++;
    for (size_t i = 0; i < host_frames->touched.count; i++) {
        Share *share = &host_frames->touched.items[i];
        Cell *cell = &tree->cells.items[share->cell];
        cell->touched = false;
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++) {
            share->values[metric] = cell->values[metric] - share->values[metric];
            host_frames->open.totals[metric] += share->values[metric];
            cell->values[metric] -= keep ? 0 : share->values[metric];
        }
    }
    ring_add(&host_frames->recent, &host_frames->open, sizeof(HostFrame), RECENT_HOST_FRAMES);
    copy_open(host_frames, zones, &host_frames->last);
    if (keep)
        keep_if_among_slowest(host_frames, zones);
    host_frames->touched.count = 0;
    host_frames->open = (HostFrame){.index = host_frames->open.index};
}

/* By index, and a kept copy before the ring's. */
static int compare_host_frames(const void *left, const void *right) {
    const HostFrame *a = left;
    const HostFrame *b = right;
    return a->index != b->index ? descending(b->index, a->index) : descending(a->kept, b->kept);
}

static bool copy_kept(const KeptHostFrame *kept, const CellId *cells, Profile *profile) {
    HostFrame frame = kept->frame;
    frame.first_share = profile->shares.count;
    frame.share_count = frame.kept ? kept->shares.count : 0;
    for (size_t i = 0; i < frame.share_count; i++) {
        Share share = kept->shares.items[i];
        share.cell = cells[share.cell];
        if (!VEC_PUSH(&profile->shares, share))
            return false;
    }
    return VEC_PUSH(&profile->host_frames, frame);
}

/* By host frame, and then by name. */
static int compare_zones(const void *left, const void *right) {
    const Zone *a = left;
    const Zone *b = right;
    return a->host_frame != b->host_frame ? descending(b->host_frame, a->host_frame)
                                          : descending(b->name, a->name);
}

static bool copy_zones(const HostFrames *host_frames, Profile *profile) {
    const Pool *names = host_frames->zone_names;
    for (size_t i = 0; i < host_frames->slowest.count; i++) {
        const KeptHostFrame *kept = &host_frames->slowest.items[i];
        for (size_t at = 0; kept->frame.kept && at < kept->zones.count; at++) {
            const FrameZone *zone = &kept->zones.items[at];
            StringId name = profile_add_string(profile, pool_get(names, zone->name));
            if (!VEC_PUSH(&profile->zones, ((Zone){name, kept->frame.index, zone->tally})))
                return false;
        }
    }
    VEC_SORT(&profile->zones, compare_zones);
    return true;
}

void host_frames_copy(const HostFrames *host_frames, const CellId *cells, Profile *profile) {
    bool done = copy_zones(host_frames, profile);
    for (size_t i = 0; i < host_frames->slowest.count && done; i++)
        done = copy_kept(&host_frames->slowest.items[i], cells, profile);
    for (size_t i = host_frames->recent.first; i < host_frames->recent.end && done; i++)
        done = VEC_PUSH(&profile->host_frames,
                        *(const HostFrame *)ring_at(&host_frames->recent, sizeof(HostFrame),
                                                    RECENT_HOST_FRAMES, i));
    profile_fail(profile, done ? STATUS_OK : ENOMEM);
    VEC_SORT(&profile->host_frames, compare_host_frames);
    size_t count = 0;
    for (size_t i = 0; i < profile->host_frames.count; i++) {
        if (!count ||
            profile->host_frames.items[count - 1].index != profile->host_frames.items[i].index)
            profile->host_frames.items[count++] = profile->host_frames.items[i];
    }
    profile->host_frames.count = count;
}

static void free_kept(KeptHostFrame *kept) {
    VEC_FREE(&kept->shares);
    VEC_FREE(&kept->zones);
}

void host_frames_free(HostFrames *host_frames) {
    for (size_t i = 0; i < host_frames->slowest.count; i++)
        free_kept(&host_frames->slowest.items[i]);
    free_kept(&host_frames->last);
    VEC_FREE(&host_frames->slowest);
    VEC_FREE(&host_frames->touched);
    ring_free(&host_frames->recent);
    *host_frames = (HostFrames){.watch = host_frames->watch};
}
