#include "core/profile/coarse.h"

#include "core/base/units.h"

#include <errno.h>

bool profile_has_callers(const Profile *profile) {
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        if (profile->tree.cells.items[i].caller_line)
            return true;
    }
    return false;
}

static bool merge_cells(const Profile *profile, Coarseness coarseness, Coarse *view) {
    CallTree *tree = &view->profile.tree;
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        Cell cell = profile->tree.cells.items[i];
        cell.caller_line = coarseness & WITHOUT_CALLERS ? 0 : cell.caller_line;
        cell.labels = coarseness & WITHOUT_LABELS ? 0 : cell.labels;
        CellId place = tree_cell_like(tree, cell);
        if (place == NO_ID)
            return false;
        view->places.items[i] = place;
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            tree->cells.items[place].values[metric] += cell.values[metric];
    }
    return true;
}

/* `latest` has, for each of the view's cells, the index of its last share plus one. */
static bool merge_shares(const Profile *profile, HostFrame *frame, Ids *latest, Coarse *view) {
    Profile *merged = &view->profile;
    size_t first = merged->shares.count;
    for (size_t i = 0; i < frame->share_count; i++) {
        const Share *share = &profile->shares.items[frame->first_share + i];
        CellId place = coarse_place(view, share->cell);
        if (latest->items[place] <= first) {
            if (!VEC_PUSH(&merged->shares, (Share){place}))
                return false;
            latest->items[place] = (uint32_t)merged->shares.count;
        }
        int64_t *sums = merged->shares.items[latest->items[place] - 1].values;
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
            sums[metric] = smaller(sums[metric] + share->values[metric], FACT_LIMIT - 1);
    }
    frame->first_share = first;
    frame->share_count = merged->shares.count - first;
    return true;
}

static bool merge_host_frames(const Profile *profile, Coarse *view) {
    Ids latest = {0};
    bool done = VEC_EXTEND(&latest, view->profile.tree.cells.count);
    for (size_t i = 0; done && i < profile->host_frames.count; i++) {
        HostFrame frame = profile->host_frames.items[i];
        done = merge_shares(profile, &frame, &latest, view) &&
               VEC_PUSH(&view->profile.host_frames, frame);
    }
    VEC_FREE(&latest);
    return done;
}

static bool move_timeline(const Profile *profile, Coarse *view) {
    for (size_t i = 0; i < profile->timeline.count; i++) {
        Moment moment = profile->timeline.items[i];
        moment.cell = coarse_place(view, moment.cell);
        if (!VEC_PUSH(&view->profile.timeline, moment))
            return false;
    }
    return true;
}

Status coarse_make(const Profile *profile, Coarseness coarseness, Coarse *view) {
    *view = (Coarse){*profile};
    view->profile.tracks.any = (Vec){0};
    bool drops_labels = coarseness & WITHOUT_LABELS && pool_count(&profile->label_sets);
    bool drops_callers = coarseness & WITHOUT_CALLERS && profile_has_callers(profile);
    if (!profile->tree.cells.count || !(drops_labels || drops_callers))
        return STATUS_OK;
    if (!VEC_EXTEND(&view->places, profile->tree.cells.count))
        return ENOMEM;
    view->profile.tree = (CallTree){.nodes = profile->tree.nodes};
    view->profile.timeline.any = (Vec){0};
    view->profile.host_frames.any = (Vec){0};
    view->profile.shares.any = (Vec){0};
    bool done = merge_cells(profile, coarseness, view) && merge_host_frames(profile, view) &&
                move_timeline(profile, view);
    map_free(&view->profile.tree.cell_ids);
    return done ? STATUS_OK : ENOMEM;
}

void coarse_free(Coarse *view) {
    if (view->places.count) {
        VEC_FREE(&view->profile.tree.cells);
        VEC_FREE(&view->profile.timeline);
        VEC_FREE(&view->profile.host_frames);
        VEC_FREE(&view->profile.shares);
    }
    VEC_FREE(&view->places);
}
