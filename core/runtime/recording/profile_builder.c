#include "core/runtime/recording/profile_builder.h"

#include "core/os/clock.h"
#include "core/runtime/code/native_names.h"
#include "core/runtime/names/translation.h"
#include "core/runtime/recording/context_control.h"
#include "core/vm/landmarks.h"

#include <errno.h>
#include <stdlib.h>

static Symbol own_symbol(void *context, uintptr_t address) {
    (void)context;
    return symbol_at(address);
}

static void copy_tree(const Recording *recording, Profile *profile, Ids *cells) {
    Runtime *runtime = recording->runtime;
    FunctionId *by_node = tree_functions_in_use(&recording->tree);
    LabelsId *labels = label_book_copy(&recording->labels, &recording->tree, profile);
    if (by_node && labels && VEC_EXTEND(cells, recording->tree.cells.count) &&
        native_names_hide_interpreter(&runtime->code, &recording->tree, by_node)) {
        translate_entries(&runtime->code, &runtime->owners, (Symbolizer){own_symbol}, by_node,
                          recording->tree.nodes.count, profile);
        profile_add_tree(profile, &recording->tree, by_node, labels, 1, cells->items);
    } else {
        profile_fail(profile, ENOMEM);
    }
    free(by_node);
    free(labels);
}

/* A tick may come between the request for a profile and its building. The profile then lasts until
 * that sample, whose stamp must not be made early. */
static int64_t duration_of(const Recording *recording) {
    const Ring *timeline = &recording->timeline;
    const Moment *last = timeline->first < timeline->end
                             ? ring_at(timeline, sizeof *last, TIMELINE_CAPACITY, timeline->end - 1)
                             : NULL;
    return larger(recording->ended - recording->started, last ? last->end : 0);
}

static void copy_timeline(const Ring *timeline, size_t end, const CellId *cells, Profile *profile) {
    for (size_t i = timeline->first; i < end; i++) {
        Moment moment = *(const Moment *)ring_at(timeline, sizeof moment, TIMELINE_CAPACITY, i);
        moment.cell = cells[moment.cell];
        if (!VEC_PUSH(&profile->timeline, moment))
            profile_fail(profile, ENOMEM);
    }
}

static void shift_by_tail(CallTree *tree, Tail tail, int sign) {
    const TailPart parts[] = {tail.placed, tail.unknown};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].time && parts[i].cell != NO_ID)
            tree->cells.items[parts[i].cell].values[METRIC_TIME] += sign * parts[i].time;
    }
}

static void lengthen_last_moment(Profile *profile, CellId cell, int64_t time) {
    Moment *last =
        profile->timeline.count ? &profile->timeline.items[profile->timeline.count - 1] : NULL;
    if (last && last->cell == cell) {
        last->weight += time;
        last->end = larger(last->end, profile->facts.duration);
    }
}

static bool all_settled(const CallTree *tree, const Code *code) {
    for (size_t i = 1; i < tree->nodes.count; i++) {
        if (!code->entries.items[tree->nodes.items[i].function].settled)
            return false;
    }
    return true;
}

static Doubts gather_doubts(const Recording *recording, bool is_readable) {
    const Runtime *runtime = recording->runtime;
    return recording->doubts | recording->labels.doubts | recording->zones.doubts |
           doubt_if(recording->host_frames.open.index && !runtime->counter,
                    DOUBT_UNCOUNTED_FRAMES) |
           doubt_if(is_readable && context_is_elsewhere(runtime), DOUBT_LABELS_ELSEWHERE) |
           doubt_if(vm_landmarks.incomplete, DOUBT_CALIBRATION);
}

Status profile_build(Recording *recording, const lua_State *running, Ids *cells,
                     Profile **profile) {
    Code *code = &recording->runtime->code;
    if (!all_settled(&recording->tree, code))
        runtime_settle_names(recording->runtime, running);
    bool is_readable = running && recording->runtime->main;
    Profile *built = profile_new(recording->facts);
    if (!built)
        return ENOMEM;
    built->facts.duration = duration_of(recording);
    built->facts.host_frame_count = recording->host_frames.open.index;
    built->title =
        profile_add_string(built, (Span){recording->title.items, recording->title.count});
    if (recording->facts.peak) {
        heap_history_settle(&recording->history, &recording->tree);
        heap_history_copy(&recording->history, running, recording->started, built);
    }
    bool with_open_host_frame = recording_keeps_host_frame(recording, recording->ended);
    Tail tail = with_open_host_frame ? recording->tail : (Tail){0};
    if (!with_open_host_frame)
        host_frames_toggle_open(&recording->host_frames, &recording->tree);
    shift_by_tail(&recording->tree, tail, 1);
    copy_tree(recording, built, cells);
    shift_by_tail(&recording->tree, tail, -1);
    if (!with_open_host_frame)
        host_frames_toggle_open(&recording->host_frames, &recording->tree);
    if (!built->status) {
        copy_timeline(&recording->timeline,
                      with_open_host_frame ? recording->timeline.end
                                           : recording->host_frame_start.moment,
                      cells->items, built);
        if (tail.placed.time)
            lengthen_last_moment(built, cells->items[tail.placed.cell], tail.placed.time);
        if (is_readable)
            context_end_abandoned_zones(recording->runtime);
        zone_book_copy(&recording->zones, &recording->runtime->contexts, built);
        host_frames_copy(&recording->host_frames, cells->items, built);
        doubts_put_warnings(gather_doubts(recording, is_readable), built);
    }
    return profile_finish(built, profile);
}
