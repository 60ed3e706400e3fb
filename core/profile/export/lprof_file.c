/* A profile as the content of a .lprof file. docs/formats.md has the grammar. */
#include "core/format/container.h"
#include "core/profile/export/writers.h"
#include "core/profile/labels.h"

#include <errno.h>

static void put_host_frames(const Profile *profile, Sink *sink) {
    CONTAINER_PUT(sink, profile->host_frames.count);
    for (size_t i = 0; i < profile->host_frames.count; i++) {
        const HostFrame *frame = &profile->host_frames.items[i];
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

void profile_put_content(const void *document, Sink *sink) {
    const Profile *profile = document;
    const ProfileFacts *facts = &profile->facts;
    const CallTree *tree = &profile->tree;
    CONTAINER_PUT(sink, facts->kind, facts->timer, facts->is_diff, (uint64_t)facts->started,
                  (uint64_t)facts->duration, (uint64_t)facts->interval, (uint64_t)facts->dropped,
                  (uint64_t)facts->blocks_seen, (uint64_t)facts->slow_frames,
                  (uint64_t)facts->host_frame_count);
    container_put_pool(sink, &profile->strings);
    CONTAINER_PUT(sink, profile->title, pool_count(&profile->functions));
    for (FunctionId id = 0; id < pool_count(&profile->functions); id++) {
        Function function = profile_function(profile, id);
        CONTAINER_PUT(sink, function.name, function.source, function.line, function.kind,
                      function.variant, (StringId)(function.owner + 1));
    }
    CONTAINER_PUT(sink, tree->nodes.count - 1);
    for (size_t i = 1; i < tree->nodes.count; i++)
        CONTAINER_PUT(sink, tree->nodes.items[i].parent, tree->nodes.items[i].function);
    CONTAINER_PUT(sink, tree->cells.count);
    for (size_t i = 0; i < tree->cells.count; i++) {
        CONTAINER_PUT(sink, tree->cells.items[i].node, tree->cells.items[i].line,
                      tree->cells.items[i].type);
        for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++)
            container_put_int(sink, tree->cells.items[i].values[metric]);
    }
    CONTAINER_PUT(sink, profile->timeline.count);
    for (size_t i = 0; i < profile->timeline.count; i++) {
        const Moment *moment = &profile->timeline.items[i];
        int64_t gap = moment->end - (i ? moment[-1].end : 0);
        CONTAINER_PUT(sink, (uint64_t)gap, (uint64_t)moment->weight, moment->cell);
    }
    put_host_frames(profile, sink);
}

/* A labelled profile's body is that of a copy without labels, which any reader can show. The
 * addendum says which parts of its cells have which labels. */
typedef struct {
    const Profile *profile;
    Profile unlabelled; /* owns only its cells */
    Ids places;         /* by the profile's cell: that of `unlabelled` */
} Labelled;

static void put_unlabelled(const void *labelled, Sink *sink) {
    profile_put_content(&((const Labelled *)labelled)->unlabelled, sink);
}

static void put_labels(const void *document, Sink *sink) {
    const Labelled *labelled = document;
    const Profile *profile = labelled->profile;
    CONTAINER_PUT(sink, pool_count(&profile->label_sets));
    for (LabelsId id = 1; id <= pool_count(&profile->label_sets); id++) {
        Labels labels = profile_labels(profile, id);
        CONTAINER_PUT(sink, labels.count);
        for (size_t i = 0; i < labels.count; i++)
            CONTAINER_PUT(sink, labels.items[i].key, labels.items[i].value);
    }
    CONTAINER_PUT(sink, profile->tree.cells.count);
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        CONTAINER_PUT(sink, labelled->places.items[i], cell->labels);
        for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++)
            container_put_int(sink, cell->values[metric]);
    }
}

static void write_labelled(const Profile *profile, Sink *sink) {
    Labelled labelled = {profile, *profile};
    CallTree *tree = &labelled.unlabelled.tree;
    *tree = (CallTree){.nodes = profile->tree.nodes};
    for (size_t i = 0; i < profile->tree.cells.count && !sink->status; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        CellId place = tree_cell(tree, cell->node, cell->line, cell->type);
        if (place == NO_ID || !VEC_PUSH(&labelled.places, place))
            sink_fail(sink, ENOMEM);
        for (size_t metric = 0; metric < MAX_METRICS && place != NO_ID; metric++)
            tree->cells.items[place].values[metric] += cell->values[metric];
    }
    if (!sink->status)
        container_write(CONTENT_PROFILE, put_unlabelled, put_labels, &labelled, &profile->warnings,
                        sink);
    VEC_FREE(&tree->cells);
    map_free(&tree->cell_ids);
    VEC_FREE(&labelled.places);
}

void write_lprof_file(const Report *report, Sink *sink) {
    if (pool_count(&report->profile->label_sets))
        write_labelled(report->profile, sink);
    else
        container_write(CONTENT_PROFILE, profile_put_content, NULL, report->profile,
                        &report->profile->warnings, sink);
}

static int64_t get_fact(Reader *reader) {
    return (int64_t)reader_uint(reader, FACT_LIMIT);
}

static ProfileFacts get_facts(Reader *reader) {
    ProfileFacts facts;
    facts.kind = reader_id(reader, PROFILE_KIND_COUNT);
    facts.timer = reader_id(reader, TIMER_KIND_COUNT);
    facts.is_diff = reader_id(reader, 2);
    facts.started = get_fact(reader);
    facts.duration = get_fact(reader);
    facts.interval = get_fact(reader);
    facts.dropped = get_fact(reader);
    facts.blocks_seen = get_fact(reader);
    facts.slow_frames = get_fact(reader);
    facts.host_frame_count = get_fact(reader);
    return facts;
}

/* Items must get consecutive ids. A duplicate gets an earlier id, so the file is damaged. */
static void expect_id(Reader *reader, Profile *profile, uint32_t id, uint32_t expected) {
    reader_fail(reader, profile->status);
    reader_fail(reader, profile->tree.failure);
    reader_fail(reader, id == expected ? STATUS_OK : STATUS_FILE_DAMAGED);
}

static void get_functions(Reader *reader, Profile *profile) {
    uint32_t count = reader_id(reader, NO_ID);
    for (FunctionId id = 0; id < count && reader_ok(reader); id++) {
        Function function;
        function.name = reader_id(reader, pool_count(&profile->strings));
        function.source = reader_id(reader, pool_count(&profile->strings));
        function.line = reader_id(reader, NO_ID);
        function.kind = reader_id(reader, FUNCTION_KIND_COUNT);
        function.variant = reader_id(reader, NO_ID);
        function.owner = reader_id(reader, pool_count(&profile->strings) + 1) - 1;
        expect_id(reader, profile, profile_add_function(profile, function), id);
    }
}

static void get_cell_values(Reader *reader, Profile *profile, Cell cell, CellId id) {
    bool valid = cell.node != ROOT;
    for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++) {
        cell.values[metric] = reader_int(reader);
        valid = valid && (cell.values[metric] >= 0 || profile->facts.is_diff);
    }
    expect_id(reader, profile, valid ? profile_add_cell(profile, cell) : NO_ID, id);
}

static void get_tree(Reader *reader, Profile *profile) {
    uint32_t nodes = reader_id(reader, MAX_NODES);
    for (NodeId id = 1; id <= nodes && reader_ok(reader); id++) {
        NodeId parent = reader_id(reader, id);
        FunctionId function = reader_id(reader, pool_count(&profile->functions));
        expect_id(reader, profile, tree_child(&profile->tree, parent, function), id);
    }
    uint32_t cells = reader_id(reader, MAX_CELLS + 1);
    for (CellId id = 0; id < cells && reader_ok(reader); id++) {
        Cell cell = {.node = reader_id(reader, profile->tree.nodes.count)};
        cell.line = reader_id(reader, NO_ID);
        cell.type = (uint8_t)reader_id(reader, BLOCK_TYPE_COUNT);
        get_cell_values(reader, profile, cell, id);
    }
}

static void get_timeline(Reader *reader, Profile *profile) {
    Moment moment = {0};
    int64_t unspent = profile->magnitudes[METRIC_TIME];
    EACH_ITEM (reader, NO_ID) {
        moment.end += (int64_t)reader_uint(reader, (uint64_t)(FACT_LIMIT - moment.end));
        moment.weight = (int64_t)reader_uint(reader, (uint64_t)unspent + 1);
        moment.cell = reader_id(reader, profile->tree.cells.count);
        unspent -= moment.weight;
        if (!VEC_PUSH(&profile->timeline, moment))
            reader_fail(reader, ENOMEM);
    }
}

static void get_shares(Reader *reader, Profile *profile, HostFrame *frame) {
    frame->first_share = profile->shares.count;
    EACH_ITEM (reader, profile->tree.cells.count + 1) {
        Share share = {.cell = reader_id(reader, profile->tree.cells.count)};
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
            share.values[metric] = get_fact(reader);
        if (!VEC_PUSH(&profile->shares, share))
            reader_fail(reader, ENOMEM);
    }
    frame->share_count = profile->shares.count - frame->first_share;
}

static void get_host_frames(Reader *reader, Profile *profile) {
    HostFrame frame = {0};
    EACH_ITEM (reader, NO_ID) {
        frame.index += (int64_t)reader_uint(
                           reader, (uint64_t)(profile->facts.host_frame_count - frame.index)) +
                       1;
        frame.duration = get_fact(reader);
        frame.gc_time = get_fact(reader);
        frame.allocated = get_fact(reader);
        for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
            frame.totals[metric] = get_fact(reader);
        frame.kept = reader_id(reader, 2);
        get_shares(reader, profile, &frame);
        if (!VEC_PUSH(&profile->host_frames, frame))
            reader_fail(reader, ENOMEM);
    }
}

void profile_get_content(Reader *reader, Profile *empty) {
    reader_fail(reader, empty->status);
    empty->facts = get_facts(reader);
    reader_pool(reader, &empty->strings);
    empty->title = reader_id(reader, pool_count(&empty->strings));
    get_functions(reader, empty);
    get_tree(reader, empty);
    get_timeline(reader, empty);
    get_host_frames(reader, empty);
}

static void get_profile(Reader *reader, Content content, void *profile) {
    reader_fail(reader, content == CONTENT_PROFILE ? STATUS_OK : STATUS_NOT_A_PROFILE);
    profile_get_content(reader, profile);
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
        expect_id(reader, profile, profile_add_labels(profile, &labels), id);
    }
}

/* The parts replace the body's cells. */
static void get_labels(Reader *reader, Content content, void *result) {
    (void)content;
    Profile *profile = result;
    bool refers_to_cells = profile->timeline.count || profile->shares.count;
    reader_fail(reader, refers_to_cells ? STATUS_FILE_DAMAGED : STATUS_OK);
    get_label_sets(reader, profile);
    CallTree body = {.cells = profile->tree.cells, .cell_ids = profile->tree.cell_ids};
    profile->tree.cells.any = (Vec){0};
    profile->tree.cell_ids = (Map){0};
    memset(profile->totals, 0, sizeof profile->totals);
    memset(profile->magnitudes, 0, sizeof profile->magnitudes);
    uint32_t count = reader_id(reader, MAX_CELLS + 1);
    for (CellId id = 0; id < count && reader_ok(reader); id++) {
        CellId place = reader_id(reader, body.cells.count);
        Cell cell = reader_ok(reader) ? body.cells.items[place] : (Cell){0};
        cell.labels = reader_id(reader, pool_count(&profile->label_sets) + 1);
        get_cell_values(reader, profile, cell, id);
    }
    tree_free(&body);
}

Status profile_load(const char *path, Profile **profile) {
    Profile *loaded = profile_new((ProfileFacts){0});
    if (!loaded)
        return ENOMEM;
    loaded->status = container_load(path, get_profile, get_labels, loaded, &loaded->warnings);
    return profile_finish(loaded, profile);
}
