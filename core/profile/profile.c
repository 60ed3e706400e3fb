#include "core/profile/profile.h"

#include "core/base/units.h"

#include <errno.h>
#include <stdlib.h>

/* Leaves room to add two totals, or round one. */
#define LARGEST_TOTAL (INT64_MAX / 4)

const char *const PROFILE_KIND_NAMES[] = {"cpu", "wall", "alloc", NULL};
const char *const FUNCTION_KIND_NAMES[] = {"lua", "c", "vm", "native", NULL};
const char *const BLOCK_TYPE_NAMES[] = {"other",        "string",       "table",       "function",
                                        "userdata",     "thread",       "upvalue",     "proto",
                                        "table slots",  "array growth", "hash growth", "stack",
                                        "string table", "buffer",       NULL};
const char *const TIMER_NAMES[] = {"mixed", "tick", "perf", "monotonic", NULL};

Profile *profile_new(ProfileFacts facts) {
    Profile *profile = calloc(1, sizeof *profile);
    if (profile) {
        profile->references = 1;
        profile->facts = facts;
        profile->status = tree_init(&profile->tree, MEMORY_HEAP);
    }
    return profile;
}

void profile_fail(Profile *profile, Status status) {
    if (!profile->status)
        profile->status = status;
}

static uint32_t intern(Profile *profile, Pool *pool, Span bytes) {
    uint32_t id = pool_intern(pool, bytes);
    profile_fail(profile, id == NO_ID ? ENOMEM : STATUS_OK);
    return id;
}

StringId profile_add_string(Profile *profile, Span text) {
    return intern(profile, &profile->strings, text);
}

FunctionId profile_add_function(Profile *profile, Function function) {
    return intern(profile, &profile->functions, (Span){(const char *)&function, sizeof function});
}

static NodeId program_node(Profile *profile) {
    Function program = {.name = profile_add_string(profile, span_of(PROGRAM_NAME)),
                        .source = profile_add_string(profile, span_of("")),
                        .kind = FUNCTION_VM,
                        .owner = NO_ID};
    return tree_child(&profile->tree, ROOT, profile_add_function(profile, program));
}

void profile_add_amount(Profile *profile, CellId cell, size_t metric, int64_t amount) {
    int64_t room = LARGEST_TOTAL - profile->magnitudes[metric];
    if (amount > room || amount < -room)
        profile_fail(profile, STATUS_TOO_LARGE);
    if (profile->status)
        return;
    profile->magnitudes[metric] += llabs(amount);
    profile->totals[metric] += amount;
    profile->tree.cells.items[cell].values[metric] += amount;
}

CellId profile_add_cell(Profile *profile, Cell cell) {
    const int64_t *values = cell.values;
    cell.node = cell.node == ROOT ? program_node(profile) : cell.node;
    CellId id = profile->status ? NO_ID : tree_cell_like(&profile->tree, cell);
    profile_fail(profile, profile->tree.failure);
    for (size_t metric = 0; metric < MAX_METRICS; metric++)
        profile_add_amount(profile, id, metric, values[metric]);
    return id;
}

void profile_add_tree(Profile *profile, const CallTree *tree, const FunctionId *functions,
                      const LabelsId *labels, int sign, CellId *cells) {
    NodeId *nodes = profile->status ? NULL : calloc(tree->nodes.count, sizeof *nodes);
    if (!nodes) {
        profile_fail(profile, ENOMEM);
        return;
    }
    for (size_t i = 1; i < tree->nodes.count; i++) {
        Node node = tree->nodes.items[i];
        FunctionId function = functions[i];
        nodes[i] = function == NO_ID ? nodes[node.parent]
                                     : tree_child(&profile->tree, nodes[node.parent], function);
    }
    for (size_t i = 0; i < tree->cells.count; i++) {
        Cell cell = tree->cells.items[i];
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            cell.values[metric] *= sign;
        if (!profile->facts.peak)
            cell.values[METRIC_PEAK_BYTES] = 0;
        cell.node = nodes[cell.node];
        cell.labels = labels ? labels[cell.labels] : 0;
        /* In a diff, amounts must cancel wherever they were called from. */
        cell.caller_line = profile->facts.is_diff ? 0 : cell.caller_line;
        CellId id = cell_is_empty(&cell) ? NO_ID : profile_add_cell(profile, cell);
        if (cells)
            cells[i] = id;
    }
    free(nodes);
}

/* Goes by the final cells, so that amounts that cancel in a diff are no part of the magnitudes. */
static void add_up(Profile *profile) {
    memset(profile->totals, 0, sizeof profile->totals);
    memset(profile->magnitudes, 0, sizeof profile->magnitudes);
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        for (size_t metric = 0; metric < MAX_METRICS; metric++) {
            profile->totals[metric] += profile->tree.cells.items[i].values[metric];
            profile->magnitudes[metric] += llabs(profile->tree.cells.items[i].values[metric]);
        }
    }
}

static void spend(MomentSeries *timeline, int64_t *unspent) {
    for (size_t i = 0; i < timeline->count; i++) {
        timeline->items[i].weight = smaller(timeline->items[i].weight, *unspent);
        *unspent -= timeline->items[i].weight;
    }
}

/* A file's samples may weigh no more than its time. Those of a damaged one can meet that as a whole
 * and not in a part, which then could not be loaded again. */
static void limit_timelines(Profile *profile) {
    int64_t unspent = profile->magnitudes[METRIC_TIME];
    spend(&profile->timeline, &unspent);
    for (size_t i = 0; i < profile->tracks.count; i++)
        spend(&profile->tracks.items[i].timeline, &unspent);
}

Status profile_finish(Profile *profile, Profile **result) {
    profile_fail(profile, profile->tree.failure);
    add_up(profile);
    limit_timelines(profile);
    Status status = profile->status;
    map_free(&profile->tree.node_ids);
    map_free(&profile->tree.cell_ids);
    if (status)
        profile_release(profile);
    else
        *result = profile;
    return status;
}

Profile *profile_retain(Profile *profile) {
    profile->references++;
    return profile;
}

void track_free(Track *track) {
    VEC_FREE(&track->timeline);
    VEC_FREE(&track->host_frames);
    VEC_FREE(&track->zone_passes);
    VEC_FREE(&track->heap_sizes);
}

/* NOLINTNEXTLINE(misc-no-recursion): the runs of a diff have none of their own */
void profile_release(Profile *profile) {
    if (!profile || --profile->references)
        return;
    pool_free(&profile->warnings);
    pool_free(&profile->strings);
    pool_free(&profile->functions);
    pool_free(&profile->label_sets);
    tree_free(&profile->tree);
    VEC_FREE(&profile->timeline);
    VEC_FREE(&profile->host_frames);
    VEC_FREE(&profile->shares);
    VEC_FREE(&profile->zones);
    VEC_FREE(&profile->zone_passes);
    VEC_FREE(&profile->heap_sizes);
    for (size_t i = 0; i < profile->tracks.count; i++)
        track_free(&profile->tracks.items[i]);
    VEC_FREE(&profile->tracks);
    profiles_release(&profile->comparison.runs);
    pool_free(&profile->digests);
    map_free(&profile->source_digests);
    free(profile);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void profiles_release(Profiles *profiles) {
    for (size_t i = 0; i < profiles->count; i++)
        profile_release(profiles->items[i]);
    VEC_FREE(profiles);
}

const Metrics *metrics_of(ProfileKind kind) {
    static const Metrics TIMED = {2, {"time", "samples"}, {UNIT_NANOSECONDS, UNIT_COUNT}};
    static const Metrics ALLOCATED = {5,
                                      {"bytes", "count", "live_bytes", "live_count", "peak_bytes"},
                                      {UNIT_BYTES, UNIT_COUNT, UNIT_BYTES, UNIT_COUNT, UNIT_BYTES}};
    return kind == PROFILE_ALLOC ? &ALLOCATED : &TIMED;
}

size_t profile_metric_count(const Profile *profile) {
    bool lacks_peak = profile->facts.kind == PROFILE_ALLOC && !profile->facts.peak;
    return lacks_peak ? BASIC_METRICS : metrics_of(profile->facts.kind)->count;
}

Function profile_function(const Profile *profile, FunctionId id) {
    Function function;
    memcpy(&function, pool_get(&profile->functions, id).bytes, sizeof function);
    return function;
}

uint64_t profile_function_key(const Profile *profile, FunctionId id) {
    Function function = profile_function(profile, id);
    uint64_t key = hash_word(function.kind, (uint64_t)function.variant << 32 | function.line);
    key = hash_span(key, profile_string(profile, function.name));
    key = hash_span(key, profile_string(profile, function.source));
    return hash_span(key, profile_owner_name(profile, function.owner));
}

bool profile_function_is(const Profile *profile, FunctionId id, const char *name) {
    Function function = profile_function(profile, id);
    return function.kind == FUNCTION_VM && span_is(profile_string(profile, function.name), name);
}

static int compare_with_host_frame(const void *index, const void *frame) {
    return descending(((const HostFrame *)frame)->index, *(const int64_t *)index);
}

const HostFrame *profile_find_host_frame(const Profile *profile, int64_t index) {
    return profile->host_frames.count
               ? bsearch(&index, profile->host_frames.items, profile->host_frames.count,
                         sizeof(HostFrame), compare_with_host_frame)
               : NULL;
}

const HeapSize *profile_size_at_peak(const Profile *profile) {
    const HeapSize *peak = NULL;
    for (size_t i = 0; i < profile->heap_sizes.count; i++) {
        if (!peak || profile->heap_sizes.items[i].live_bytes > peak->live_bytes)
            peak = &profile->heap_sizes.items[i];
    }
    return peak;
}

double profile_rate(const Profile *profile) {
    bool timed = profile->facts.kind != PROFILE_ALLOC;
    int64_t time = timed ? profile->magnitudes[METRIC_TIME] : profile->facts.duration;
    int64_t samples = timed ? profile->magnitudes[METRIC_SAMPLES] : profile->facts.blocks_seen;
    return time && samples <= time ? (double)samples * (double)NS_PER_SECOND / (double)time : 0;
}

static size_t own_footprint(const Profile *profile) {
    size_t in_tracks = 0;
    for (size_t i = 0; i < profile->tracks.count; i++) {
        const Track *track = &profile->tracks.items[i];
        in_tracks += track->timeline.any.capacity_bytes + track->host_frames.any.capacity_bytes +
                     track->zone_passes.any.capacity_bytes + track->heap_sizes.any.capacity_bytes;
    }
    return in_tracks + profile->digests.bytes.count + profile->strings.bytes.count +
           4 * profile->functions.bytes.count + profile->tree.nodes.any.capacity_bytes +
           profile->tree.cells.any.capacity_bytes + profile->timeline.any.capacity_bytes +
           profile->host_frames.any.capacity_bytes + profile->shares.any.capacity_bytes +
           profile->heap_sizes.any.capacity_bytes + profile->zones.any.capacity_bytes +
           profile->zone_passes.any.capacity_bytes;
}

size_t profile_footprint(const Profile *profile) {
    size_t bytes = own_footprint(profile);
    for (size_t i = 0; i < profile->comparison.runs.count; i++)
        bytes += own_footprint(profile->comparison.runs.items[i]);
    return bytes;
}
