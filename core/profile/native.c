/* A profile as the content of a native file. container.h defines uint, int and pool.
 *
 *   profile  = facts strings:pool title:uint list(function) list(node) list(cell) list(moment)
 *   list(x)  = count:uint x[count]
 *   facts    = kind timer is_diff started duration interval dropped       all uint
 *   function = name source line kind variant                              all uint; no two alike
 *   node     = parent:uint function:uint       numbered from 1; 0 is the root; no two alike
 *   cell     = node:uint line:uint value:int[metrics of the kind]         no two at one place
 *   moment   = since_previous_end:uint weight:uint cell:uint
 *
 * Strings, functions and cells are numbered from 0. */
#include "core/base/container.h"
#include "core/profile/writers.h"

#include <errno.h>

/* Over a century, in nanoseconds: two such times can still be added. */
#define TIME_LIMIT (INT64_MAX / 2)

static void put_profile(const void *document, Sink *sink) {
    const Profile *profile = document;
    const ProfileFacts *facts = &profile->facts;
    const CallTree *tree = &profile->tree;
    CONTAINER_PUT(sink, facts->kind, facts->timer, facts->is_diff, (uint64_t)facts->started,
                  (uint64_t)facts->duration, (uint64_t)facts->interval, (uint64_t)facts->dropped);
    container_put_pool(sink, &profile->strings);
    CONTAINER_PUT(sink, profile->title, pool_count(&profile->functions));
    for (FunctionId id = 0; id < pool_count(&profile->functions); id++) {
        Function function = profile_function(profile, id);
        CONTAINER_PUT(sink, function.name, function.source, function.line, function.kind,
                      function.variant);
    }
    CONTAINER_PUT(sink, tree->nodes.count - 1);
    for (size_t i = 1; i < tree->nodes.count; i++)
        CONTAINER_PUT(sink, tree->nodes.items[i].parent, tree->nodes.items[i].function);
    CONTAINER_PUT(sink, tree->cells.count);
    for (size_t i = 0; i < tree->cells.count; i++) {
        CONTAINER_PUT(sink, tree->cells.items[i].node, tree->cells.items[i].line);
        for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++)
            container_put_int(sink, tree->cells.items[i].values[metric]);
    }
    CONTAINER_PUT(sink, profile->timeline.count);
    for (size_t i = 0; i < profile->timeline.count; i++) {
        const Moment *moment = &profile->timeline.items[i];
        int64_t gap = moment->end - (i ? moment[-1].end : 0);
        CONTAINER_PUT(sink, (uint64_t)gap, (uint64_t)moment->weight, moment->cell);
    }
}

void write_native(const Report *report, Sink *sink) {
    container_write(CONTENT_PROFILE, put_profile, report->profile, sink);
}

static int64_t get_time(Reader *reader) {
    return (int64_t)reader_uint(reader, TIME_LIMIT);
}

static ProfileFacts get_facts(Reader *reader) {
    ProfileFacts facts;
    facts.kind = reader_id(reader, PROFILE_KIND_COUNT);
    facts.timer = reader_id(reader, TIMER_KIND_COUNT);
    facts.is_diff = reader_id(reader, 2);
    facts.started = get_time(reader);
    facts.duration = get_time(reader);
    facts.interval = get_time(reader);
    facts.dropped = get_time(reader);
    return facts;
}

/* An item that repeats an earlier one gets that one's id instead of the next. */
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
        expect_id(reader, profile, profile_add_function(profile, function), id);
    }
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
        NodeId node = reader_id(reader, profile->tree.nodes.count);
        uint32_t line = reader_id(reader, NO_ID);
        int64_t values[MAX_METRICS] = {0};
        bool valid = node != ROOT;
        for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++) {
            values[metric] = reader_int(reader);
            valid = valid && (values[metric] >= 0 || profile->facts.is_diff);
        }
        expect_id(reader, profile, valid ? profile_add_values(profile, node, line, values) : NO_ID,
                  id);
    }
}

static void get_timeline(Reader *reader, Profile *profile) {
    Moment moment = {0};
    int64_t unspent = profile->magnitudes[METRIC_TIME];
    EACH_ITEM (reader, NO_ID) {
        moment.end += (int64_t)reader_uint(reader, (uint64_t)(TIME_LIMIT - moment.end));
        moment.weight = (int64_t)reader_uint(reader, (uint64_t)unspent + 1);
        moment.cell = reader_id(reader, profile->tree.cells.count);
        unspent -= moment.weight;
        if (!VEC_PUSH(&profile->timeline, moment))
            reader_fail(reader, ENOMEM);
    }
}

static void get_profile(Reader *reader, Content content, void *result) {
    Profile *profile = result;
    reader_fail(reader, content == CONTENT_PROFILE ? profile->status : STATUS_NOT_A_PROFILE);
    profile->facts = get_facts(reader);
    reader_pool(reader, &profile->strings);
    profile->title = reader_id(reader, pool_count(&profile->strings));
    get_functions(reader, profile);
    get_tree(reader, profile);
    get_timeline(reader, profile);
}

Status profile_load(const char *path, Profile **profile) {
    Profile *loaded = profile_new((ProfileFacts){0});
    if (!loaded)
        return ENOMEM;
    loaded->status = container_load(path, get_profile, loaded);
    return profile_finish(loaded, profile);
}
