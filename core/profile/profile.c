#include "core/profile/profile.h"

#include "core/base/units.h"

#include <errno.h>
#include <stdlib.h>

/* Leaves room to add two totals, or round one. */
#define LARGEST_TOTAL (INT64_MAX / 4)

const char *const PROFILE_KIND_NAMES[] = {"cpu", "wall", NULL};
const char *const FUNCTION_KIND_NAMES[] = {"lua", "c", "vm", NULL};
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

CellId profile_add_values(Profile *profile, NodeId node, uint32_t line, const int64_t *values) {
    if (node == ROOT) {
        Function program = {.name = profile_add_string(profile, span_of(PROGRAM_NAME)),
                            .source = profile_add_string(profile, span_of("")),
                            .kind = FUNCTION_VM};
        node = tree_child(&profile->tree, ROOT, profile_add_function(profile, program));
    }
    CellId id = profile->status ? NO_ID : tree_cell(&profile->tree, node, line);
    profile_fail(profile, profile->tree.failure);
    for (size_t metric = 0; metric < MAX_METRICS && !profile->status; metric++) {
        int64_t room = LARGEST_TOTAL - profile->magnitudes[metric];
        if (values[metric] > room || values[metric] < -room) {
            profile_fail(profile, STATUS_TOO_LARGE);
            break;
        }
        profile->magnitudes[metric] += llabs(values[metric]);
        profile->totals[metric] += values[metric];
        profile->tree.cells.items[id].values[metric] += values[metric];
    }
    return id;
}

void profile_add_tree(Profile *profile, const CallTree *tree, const FunctionId *functions, int sign,
                      CellId *cells) {
    NodeId *nodes = profile->status ? NULL : calloc(tree->nodes.count, sizeof *nodes);
    if (!nodes) {
        profile_fail(profile, ENOMEM);
        return;
    }
    for (size_t i = 1; i < tree->nodes.count; i++) {
        Node node = tree->nodes.items[i];
        FunctionId function = functions[node.function];
        nodes[i] = function == NO_ID ? nodes[node.parent]
                                     : tree_child(&profile->tree, nodes[node.parent], function);
    }
    for (size_t i = 0; i < tree->cells.count; i++) {
        Cell cell = tree->cells.items[i];
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            cell.values[metric] *= sign;
        CellId id = profile_add_values(profile, nodes[cell.node], cell.line, cell.values);
        if (cells)
            cells[i] = id;
    }
    free(nodes);
}

Status profile_finish(Profile *profile, Profile **result) {
    profile_fail(profile, profile->tree.failure);
    Status status = profile->status;
    map_free(&profile->tree.node_ids);
    map_free(&profile->tree.cell_ids);
    if (status)
        profile_release(profile);
    else
        *result = profile;
    return status;
}

static void add_profile(Profile *profile, const Profile *other, int sign) {
    VEC(FunctionId) functions = {0};
    if (!VEC_EXTEND(&functions, pool_count(&other->functions)))
        profile_fail(profile, ENOMEM);
    for (FunctionId id = 0; id < functions.count; id++) {
        Function function = profile_function(other, id);
        function.name = profile_add_string(profile, profile_string(other, function.name));
        function.source = profile_add_string(profile, profile_string(other, function.source));
        functions.items[id] = profile_add_function(profile, function);
    }
    profile_add_tree(profile, &other->tree, functions.items, sign, NULL);
    VEC_FREE(&functions);
}

Status profile_combine(const Profile *first, const Profile *second, bool subtract,
                       Profile **result) {
    ProfileFacts facts = first->facts;
    facts.is_diff = subtract || facts.is_diff || second->facts.is_diff;
    facts.timer = facts.timer == second->facts.timer ? facts.timer : TIMER_MIXED;
    if (second->facts.started < facts.started)
        facts.started = second->facts.started;
    if (__builtin_add_overflow(facts.dropped, second->facts.dropped, &facts.dropped) ||
        __builtin_add_overflow(facts.duration, subtract ? 0 : second->facts.duration,
                               &facts.duration))
        return STATUS_TOO_LARGE;
    Profile *profile = profile_new(facts);
    if (!profile)
        return ENOMEM;
    profile->title = profile_add_string(profile, profile_string(first, first->title));
    add_profile(profile, first, 1);
    add_profile(profile, second, subtract ? -1 : 1);
    return profile_finish(profile, result);
}

Profile *profile_retain(Profile *profile) {
    profile->references++;
    return profile;
}

void profile_release(Profile *profile) {
    if (!profile || --profile->references)
        return;
    pool_free(&profile->strings);
    pool_free(&profile->functions);
    tree_free(&profile->tree);
    VEC_FREE(&profile->timeline);
    free(profile);
}

const Metrics *metrics_of(ProfileKind kind) {
    static const Metrics TIMED = {2, {"time", "samples"}, {UNIT_NANOSECONDS, UNIT_COUNT}};
    (void)kind;
    return &TIMED;
}

Function profile_function(const Profile *profile, FunctionId id) {
    Function function;
    memcpy(&function, pool_get(&profile->functions, id).bytes, sizeof function);
    return function;
}

double profile_rate(const Profile *profile) {
    const int64_t *sums = profile->magnitudes;
    if (!sums[METRIC_TIME] || sums[METRIC_SAMPLES] > sums[METRIC_TIME])
        return 0;
    return (double)sums[METRIC_SAMPLES] * (double)NS_PER_SECOND / (double)sums[METRIC_TIME];
}

size_t profile_footprint(const Profile *profile) {
    return profile->strings.bytes.count + 4 * profile->functions.bytes.count +
           profile->tree.nodes.any.capacity_bytes + profile->tree.cells.any.capacity_bytes +
           profile->timeline.any.capacity_bytes;
}
