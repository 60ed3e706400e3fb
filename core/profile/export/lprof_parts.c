#include "core/profile/export/lprof_parts.h"

#include "core/profile/coarse.h"
#include "core/profile/labels.h"

#include <errno.h>

/* The peak has a section of its own. */
static size_t stored_metrics(const Profile *profile) {
    return profile->facts.kind == PROFILE_ALLOC ? BASIC_METRICS : profile_metric_count(profile);
}

void profile_expect_id(Reader *reader, const Profile *profile, uint32_t id, uint32_t expected) {
    reader_fail(reader, profile->status);
    reader_fail(reader, profile->tree.failure);
    reader_expect(reader, id == expected);
}

void profile_put_cell_values(const Profile *profile, const Cell *cell, Sink *sink) {
    for (size_t metric = 0; metric < stored_metrics(profile); metric++)
        container_put_int(sink, cell->values[metric]);
}

void profile_get_cell(Reader *reader, Profile *profile, Cell cell, CellId id) {
    bool valid = cell.node != ROOT;
    for (size_t metric = 0; metric < stored_metrics(profile); metric++) {
        cell.values[metric] = reader_int(reader);
        valid = valid && (cell.values[metric] >= 0 || profile->facts.is_diff);
    }
    profile_expect_id(reader, profile, valid ? profile_add_cell(profile, cell) : NO_ID, id);
}

/* Leaves the profile without cells, so that their parts can take their place. */
static CallTree take_cells(Profile *profile) {
    CallTree taken = {.cells = profile->tree.cells, .cell_ids = profile->tree.cell_ids};
    profile->tree.cells.any = (Vec){0};
    profile->tree.cell_ids = (Map){0};
    memset(profile->totals, 0, sizeof profile->totals);
    memset(profile->magnitudes, 0, sizeof profile->magnitudes);
    return taken;
}

void profile_put_labels(const void *document, Sink *sink) {
    const Profile *profile = document;
    Coarse body;
    sink_fail(sink, coarse_make(profile, WITHOUT_CALLERS_OR_LABELS, &body));
    CONTAINER_PUT(sink, pool_count(&profile->label_sets));
    for (LabelsId id = 1; id <= pool_count(&profile->label_sets); id++) {
        Labels labels = profile_labels(profile, id);
        CONTAINER_PUT(sink, labels.count);
        for (size_t i = 0; i < labels.count; i++)
            CONTAINER_PUT(sink, labels.items[i].key, labels.items[i].value);
    }
    CONTAINER_PUT(sink, profile->tree.cells.count);
    for (CellId id = 0; id < profile->tree.cells.count; id++) {
        const Cell *cell = &profile->tree.cells.items[id];
        CONTAINER_PUT(sink, coarse_place(&body, id), cell->labels);
        profile_put_cell_values(profile, cell, sink);
    }
    coarse_free(&body);
}

static void get_label_sets(Reader *reader, Profile *profile) {
    uint32_t count = reader_id(reader, NO_ID);
    for (LabelsId id = 1; id <= count && reader_ok(reader); id++) {
        Labels labels = {0};
        EACH_ITEM (reader, MOST_LABELS_IN_A_SET + 1) {
            Label label = {.key = reader_id(reader, pool_count(&profile->strings))};
            label.value = reader_id(reader, pool_count(&profile->strings));
            labels_put(&labels, label);
        }
        profile_expect_id(reader, profile, profile_add_labels(profile, &labels), id);
    }
}

void profile_get_labels(Reader *reader, void *result) {
    Profile *profile = result;
    bool refers_to_cells =
        profile->timeline.count || profile->shares.count || profile->tracks.count;
    reader_expect(reader, !refers_to_cells && !profile->facts.peak);
    get_label_sets(reader, profile);
    CallTree body = take_cells(profile);
    uint32_t count = reader_id(reader, MAX_CELLS + 1);
    for (CellId id = 0; id < count && reader_ok(reader); id++) {
        CellId place = reader_id(reader, body.cells.count);
        Cell cell = reader_ok(reader) ? body.cells.items[place] : (Cell){0};
        cell.labels = reader_id(reader, pool_count(&profile->label_sets) + 1);
        profile_get_cell(reader, profile, cell, id);
    }
    tree_free(&body);
}

/* What a cell of the earlier sections is split into. */
typedef struct {
    uint32_t count;
    CellId last;
} Split;

typedef VEC(Split) Splits;

static void note_part(Splits *splits, CellId place, CellId part) {
    splits->items[place].count++;
    splits->items[place].last = part;
}

static void put_calls(const Profile *profile, const Ids *references, Sink *sink) {
    Coarse whole;
    Splits splits = {0};
    sink_fail(sink, coarse_make(profile, WITHOUT_CALLERS, &whole));
    sink_fail(sink, VEC_EXTEND(&splits, whole.profile.tree.cells.count) ? STATUS_OK : ENOMEM);
    CONTAINER_PUT(sink, profile->tree.cells.count);
    for (CellId id = 0; id < profile->tree.cells.count && !sink->status; id++) {
        const Cell *cell = &profile->tree.cells.items[id];
        note_part(&splits, coarse_place(&whole, id), id);
        CONTAINER_PUT(sink, coarse_place(&whole, id), cell->caller_line);
        profile_put_cell_values(profile, cell, sink);
    }
    for (size_t i = 0; references && i < references->count && !sink->status; i++) {
        CellId id = references->items[i];
        if (id != NO_ID && splits.items[coarse_place(&whole, id)].count > 1)
            sink_varint(sink, id);
    }
    VEC_FREE(&splits);
    coarse_free(&whole);
}

void profile_put_callers(const void *profile, Sink *sink) {
    put_calls(profile, NULL, sink);
}

void profile_put_callers_of(const Profile *profile, const Ids *references, Sink *sink) {
    Coarse plain;
    Ids places = {0};
    sink_fail(sink, coarse_make(profile, WITHOUT_LABELS, &plain));
    sink_fail(sink,
              VEC_EXTEND(&places, plain.places.count ? references->count : 0) ? STATUS_OK : ENOMEM);
    for (size_t i = 0; i < places.count; i++)
        places.items[i] = coarse_place(&plain, references->items[i]);
    if (!sink->status)
        put_calls(&plain.profile, places.count ? &places : references, sink);
    VEC_FREE(&places);
    coarse_free(&plain);
}

/* Takes each part's amounts out of its cell in `whole`, where nothing must be left. */
static void get_caller_parts(Reader *reader, Profile *profile, CallTree *whole, Splits *splits,
                             Ids *places) {
    uint32_t count = reader_id(reader, MAX_CELLS + 1);
    for (CellId id = 0; id < count && reader_ok(reader); id++) {
        CellId place = reader_id(reader, whole->cells.count);
        Cell cell = reader_ok(reader) ? whole->cells.items[place] : (Cell){0};
        cell.caller_line = reader_id(reader, NO_ID);
        profile_get_cell(reader, profile, cell, id);
        reader_stored(reader, VEC_PUSH(places, place));
        if (!reader_ok(reader))
            return;
        note_part(splits, place, id);
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            whole->cells.items[place].values[metric] -=
                profile->tree.cells.items[id].values[metric];
    }
    for (size_t i = 0; i < splits->count; i++)
        reader_expect(reader, splits->items[i].count && cell_is_empty(&whole->cells.items[i]));
}

static void get_references(Reader *reader, const Splits *splits, const Ids *places,
                           Ids *references) {
    for (size_t i = 0; i < references->count && reader_ok(reader); i++) {
        CellId place = references->items[i];
        if (place == NO_ID)
            continue;
        Split split = splits->items[place];
        references->items[i] = split.count > 1 ? reader_id(reader, places->count) : split.last;
        reader_expect(reader, places->items[references->items[i]] == place);
    }
}

/* Nothing reads a calling line through a share or a moment, so any part of its cell will do. */
static void move_to_parts(Profile *profile, const Splits *splits) {
    for (size_t i = 0; i < profile->shares.count; i++)
        profile->shares.items[i].cell = splits->items[profile->shares.items[i].cell].last;
    for (size_t i = 0; i < profile->timeline.count; i++)
        profile->timeline.items[i].cell = splits->items[profile->timeline.items[i].cell].last;
}

void profile_get_callers(Reader *reader, Profile *profile, Ids *references) {
    if (!profile || profile->facts.kind != PROFILE_ALLOC || profile->facts.is_diff ||
        profile->facts.peak || profile->tracks.count) {
        reader_fail(reader, STATUS_FILE_DAMAGED);
        return;
    }
    CallTree whole = take_cells(profile);
    Splits splits = {0};
    Ids places = {0};
    reader_stored(reader, VEC_EXTEND(&splits, whole.cells.count));
    get_caller_parts(reader, profile, &whole, &splits, &places);
    if (references)
        get_references(reader, &splits, &places, references);
    if (reader_ok(reader))
        move_to_parts(profile, &splits);
    map_free(&profile->tree.cell_ids);
    VEC_FREE(&places);
    VEC_FREE(&splits);
    tree_free(&whole);
}
