#include "core/runtime/laps.h"

#include <errno.h>

void laps_toggle_open(Laps *laps, CallTree *tree) {
    for (size_t i = 0; i < laps->touched.count; i++) {
        Share *share = &laps->touched.items[i];
        Share before = *share;
        memcpy(share->values, tree->cells.items[share->cell].values, sizeof before.values);
        memcpy(tree->cells.items[share->cell].values, before.values, sizeof before.values);
    }
}

static void keep_if_among_slowest(Laps *laps) {
    bool full = laps->slowest.count == SLOWEST_LAPS;
    if (full ? laps->open.duration <= laps->slowest.items[laps->fastest_kept].lap.duration
             : !VEC_EXTEND(&laps->slowest, 1))
        return;
    KeptLap *kept = &laps->slowest.items[full ? laps->fastest_kept : laps->slowest.count - 1];
    kept->lap = laps->open;
    kept->shares.count = 0;
    kept->lap.kept = true;
    for (size_t i = 0; i < laps->touched.count && kept->lap.kept; i++)
        kept->lap.kept = VEC_PUSH(&kept->shares, laps->touched.items[i]);
    for (size_t i = 0; laps->slowest.count == SLOWEST_LAPS && i < SLOWEST_LAPS; i++) {
        if (laps->slowest.items[i].lap.duration <
            laps->slowest.items[laps->fastest_kept].lap.duration)
            laps->fastest_kept = i;
    }
}

void laps_end(Laps *laps, CallTree *tree, bool keep) {
    laps->open.index++;
    for (size_t i = 0; i < laps->touched.count; i++) {
        Share *share = &laps->touched.items[i];
        Cell *cell = &tree->cells.items[share->cell];
        cell->touched = false;
        for (size_t metric = 0; metric < LAP_METRICS; metric++) {
            share->values[metric] = cell->values[metric] - share->values[metric];
            laps->open.totals[metric] += share->values[metric];
            cell->values[metric] -= keep ? 0 : share->values[metric];
        }
    }
    ring_add(&laps->recent, &laps->open, sizeof(Lap), RECENT_LAPS);
    if (keep)
        keep_if_among_slowest(laps);
    laps->touched.count = 0;
    laps->open = (Lap){.index = laps->open.index};
}

/* By index, and a kept copy before the ring's. */
static int compare_laps(const void *left, const void *right) {
    const Lap *a = left;
    const Lap *b = right;
    return a->index != b->index ? descending(b->index, a->index) : descending(a->kept, b->kept);
}

static bool copy_kept(const KeptLap *kept, const CellId *cells, Profile *profile) {
    Lap lap = kept->lap;
    lap.first_share = profile->shares.count;
    lap.share_count = lap.kept ? kept->shares.count : 0;
    for (size_t i = 0; i < lap.share_count; i++) {
        Share share = kept->shares.items[i];
        share.cell = cells[share.cell];
        if (!VEC_PUSH(&profile->shares, share))
            return false;
    }
    return VEC_PUSH(&profile->laps, lap);
}

void laps_copy(const Laps *laps, const CellId *cells, Profile *profile) {
    bool done = true;
    for (size_t i = 0; i < laps->slowest.count && done; i++)
        done = copy_kept(&laps->slowest.items[i], cells, profile);
    for (size_t i = laps->recent.first; i < laps->recent.end && done; i++)
        done = VEC_PUSH(&profile->laps,
                        *(const Lap *)ring_at(&laps->recent, sizeof(Lap), RECENT_LAPS, i));
    profile_fail(profile, done ? STATUS_OK : ENOMEM);
    VEC_SORT(&profile->laps, compare_laps);
    size_t count = 0;
    for (size_t i = 0; i < profile->laps.count; i++) {
        if (!count || profile->laps.items[count - 1].index != profile->laps.items[i].index)
            profile->laps.items[count++] = profile->laps.items[i];
    }
    profile->laps.count = count;
}

void laps_free(Laps *laps) {
    for (size_t i = 0; i < laps->slowest.count; i++)
        VEC_FREE(&laps->slowest.items[i].shares);
    VEC_FREE(&laps->slowest);
    VEC_FREE(&laps->touched);
    ring_free(&laps->recent);
    *laps = (Laps){0};
}
