/* A profile as the content of a .lprof file. docs/formats.md has the grammar. */
#include "core/format/container.h"
#include "core/profile/coarse.h"
#include "core/profile/comparison.h"
#include "core/profile/export/lprof_diffs.h"
#include "core/profile/export/lprof_events.h"
#include "core/profile/export/lprof_parts.h"
#include "core/profile/export/lprof_peak.h"
#include "core/profile/export/lprof_zones.h"
#include "core/profile/export/writers.h"

#include <errno.h>

static void put_content(const Profile *profile, Sink *sink) {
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
        profile_put_cell_values(profile, &tree->cells.items[i], sink);
    }
    profile_put_order(profile, sink);
}

void profile_put_body(const Profile *profile, const Ids *references, Sink *sink) {
    Coarse body;
    sink_fail(sink, coarse_make(profile, WITHOUT_CALLERS_OR_LABELS, &body));
    if (!sink->status)
        put_content(&body.profile, sink);
    for (size_t i = 0; references && i < references->count && !sink->status; i++)
        sink_varint(sink, (CellId)(coarse_place(&body, references->items[i]) + 1));
    coarse_free(&body);
}

static void put_body(const void *profile, Sink *sink) {
    profile_put_body(profile, NULL, sink);
}

/* Each section describes the cells as those before it have left them. */
void write_lprof_file(const Report *report, Sink *sink) {
    const Profile *profile = report->profile;
    bool has_labels = pool_count(&profile->label_sets);
    bool order_waits = has_labels && (profile->timeline.count || profile->shares.count);
    Profile body = *profile;
    if (order_waits)
        body.timeline.count = body.host_frames.count = 0;
    Coarse labelled;
    sink_fail(sink, coarse_make(&body, WITHOUT_CALLERS, &labelled));
    const Section sections[] = {
        {SECTION_BODY, put_body, &labelled.profile},
        {SECTION_ADDENDUM, has_labels ? profile_put_labels : NULL, &labelled.profile},
        {SECTION_CALLERS, profile_has_callers(profile) ? profile_put_callers : NULL, profile},
        {SECTION_PEAK, profile->facts.peak ? profile_put_peak : NULL, profile},
        {SECTION_ORDER, order_waits ? profile_put_order : NULL, profile},
        {SECTION_DETAILS, profile_has_details(profile) ? profile_put_details : NULL, profile},
        {SECTION_ZONES, profile->zones.count ? profile_put_zones : NULL, profile},
        {SECTION_TRACKS, profile->tracks.count ? profile_put_tracks : NULL, profile},
        {SECTION_DIGESTS, profile->source_digests.count ? profile_put_digests : NULL, profile},
        {SECTION_COMPARISON, profile_knows_base(profile) ? profile_put_comparison : NULL, profile},
    };
    if (!sink->status)
        container_write_sections(CONTENT_PROFILE, sections, COUNT_OF(sections), &profile->warnings,
                                 sink);
    coarse_free(&labelled);
}

static ProfileFacts get_facts(Reader *reader) {
    ProfileFacts facts = {0};
    facts.kind = reader_id(reader, PROFILE_KIND_COUNT);
    facts.timer = reader_id(reader, TIMER_KIND_COUNT);
    facts.is_diff = reader_id(reader, 2);
    facts.started = profile_get_fact(reader);
    facts.duration = profile_get_fact(reader);
    facts.interval = profile_get_fact(reader);
    facts.dropped = profile_get_fact(reader);
    facts.blocks_seen = profile_get_fact(reader);
    facts.slow_frames = profile_get_fact(reader);
    facts.host_frame_count = profile_get_fact(reader);
    return facts;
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
        profile_expect_id(reader, profile, profile_add_function(profile, function), id);
    }
}

static void get_tree(Reader *reader, Profile *profile) {
    uint32_t nodes = reader_id(reader, MAX_NODES);
    for (NodeId id = 1; id <= nodes && reader_ok(reader); id++) {
        NodeId parent = reader_id(reader, id);
        FunctionId function = reader_id(reader, pool_count(&profile->functions));
        profile_expect_id(reader, profile, tree_child(&profile->tree, parent, function), id);
    }
    uint32_t cells = reader_id(reader, MAX_CELLS + 1);
    for (CellId id = 0; id < cells && reader_ok(reader); id++) {
        Cell cell = {.node = reader_id(reader, profile->tree.nodes.count)};
        cell.line = reader_id(reader, NO_ID);
        cell.type = (uint8_t)reader_id(reader, BLOCK_TYPE_COUNT);
        profile_get_cell(reader, profile, cell, id);
    }
}

void profile_get_content(Reader *reader, Profile *empty) {
    reader_fail(reader, empty->status);
    empty->facts = get_facts(reader);
    reader_pool(reader, &empty->strings);
    empty->title = reader_id(reader, pool_count(&empty->strings));
    get_functions(reader, empty);
    get_tree(reader, empty);
    profile_get_order(reader, empty);
}

static void get_body(Reader *reader, void *profile) {
    profile_get_content(reader, profile);
}

static void get_callers(Reader *reader, void *profile) {
    profile_get_callers(reader, profile, NULL);
}

Status profile_load(const char *path, Profile **profile) {
    static const Consumer CONSUMERS[SECTION_TAG_LIMIT] = {
        [SECTION_BODY] = get_body,
        [SECTION_ADDENDUM] = profile_get_labels,
        [SECTION_PEAK] = profile_get_peak,
        [SECTION_CALLERS] = get_callers,
        [SECTION_ORDER] = profile_get_order,
        [SECTION_DETAILS] = profile_get_details,
        [SECTION_ZONES] = profile_get_zones,
        [SECTION_TRACKS] = profile_get_tracks,
        [SECTION_DIGESTS] = profile_get_digests,
        [SECTION_COMPARISON] = profile_get_comparison,
    };
    Profile *loaded = profile_new((ProfileFacts){0});
    if (!loaded)
        return ENOMEM;
    loaded->status =
        container_load_sections(path, CONTENT_PROFILE, CONSUMERS, loaded, &loaded->warnings);
    return profile_finish(loaded, profile);
}
