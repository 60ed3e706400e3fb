#include "core/profile/derive.h"

#include "core/base/units.h"
#include "core/profile/line_digests.h"
#include "core/profile/query.h"
#include "core/profile/suspended.h"
#include "core/profile/tracks.h"
#include "core/profile/zone_tallies.h"

#include <errno.h>

FunctionId profile_copy_function(Profile *profile, const Profile *other, FunctionId id) {
    Function function = profile_function(other, id);
    function.name = profile_add_string(profile, profile_string(other, function.name));
    StringId source = function.source;
    function.source = profile_add_string(profile, profile_string(other, source));
    if (function.kind == FUNCTION_LUA)
        profile_add_digests(profile, function.source, profile_digests(other, source));
    if (function.owner != NO_ID)
        function.owner = profile_add_string(profile, profile_string(other, function.owner));
    return profile_add_function(profile, function);
}

FunctionId *profile_copy_functions(Profile *profile, const Profile *other, const CallTree *tree,
                                   const bool *hidden) {
    FunctionId *copies =
        calloc(pool_count(&other->functions) + 1, sizeof *copies); /* ids plus one */
    FunctionId *functions = copies ? tree_functions_in_use(tree) : NULL;
    for (NodeId node = 1; functions && node < tree->nodes.count; node++) {
        FunctionId id = hidden && hidden[node] ? NO_ID : functions[node];
        if (id != NO_ID && !copies[id])
            copies[id] = profile_copy_function(profile, other, id) + 1;
        functions[node] = id == NO_ID ? NO_ID : copies[id] - 1;
    }
    free(copies);
    return functions;
}

/* `tree` and `hidden` are as for profile_copy_functions, and `cells` as for profile_add_tree. */
static void add_part(Profile *profile, ProfilePart part, const CallTree *tree, const bool *hidden,
                     int sign, CellId *cells) {
    const Profile *other = part.profile;
    LabelsId *labels = profile_copy_labels(profile, other, tree, part.labels, part.label_count);
    FunctionId *functions = profile_copy_functions(profile, other, tree, hidden);
    if (labels && functions)
        profile_add_tree(profile, tree, functions, labels, sign, cells);
    else
        profile_fail(profile, ENOMEM);
    free(functions);
    free(labels);
}

/* Adds all of a profile. */
static void add_whole(Profile *profile, ProfilePart part, int sign, bool with_tracks) {
    const Profile *other = part.profile;
    Ids cells = {0};
    profile_fail(profile, VEC_EXTEND(&cells, other->tree.cells.count) ? STATUS_OK : ENOMEM);
    add_part(profile, part, &other->tree, NULL, sign, cells.items);
    profile_add_zone_tallies(profile, other, 0, sign);
    if (with_tracks && !profile->facts.is_diff)
        profile_add_tracks(profile, other, cells.items, part.labels, part.label_count);
    VEC_FREE(&cells);
}

Profile *profile_derive(ProfileFacts facts, const Profile *origin) {
    facts.host_frame_count = 0;
    Profile *profile = profile_new(facts);
    if (profile) {
        profile->title = profile_add_string(profile, profile_string(origin, origin->title));
        profile_fail(profile, warnings_add_all(&profile->warnings, &origin->warnings));
    }
    return profile;
}

Status profile_copy_amounts(const Profile *profile, Profile **result) {
    Profile *copy = profile_derive(profile->facts, profile);
    if (!copy)
        return ENOMEM;
    add_whole(copy, (ProfilePart){profile}, 1, false);
    return profile_finish(copy, result);
}

static bool add_within_limit(int64_t *sum, int64_t more) {
    *sum += more;
    return *sum < FACT_LIMIT;
}

/* All but the duration. Returns false if a sum is too large. */
static bool add_facts(ProfileFacts *facts, const ProfileFacts *other) {
    facts->is_diff |= other->is_diff;
    if (!other->peak || (facts->peak && other->peak == PEAK_OF_EACH_STATE))
        facts->peak = other->peak;
    facts->timer = facts->timer == other->timer ? facts->timer : TIMER_MIXED;
    facts->started = smaller(facts->started, other->started);
    facts->interval = larger(facts->interval, other->interval);
    return add_within_limit(&facts->dropped, other->dropped) &&
           add_within_limit(&facts->blocks_seen, other->blocks_seen);
}

/* The peak of two runs is the higher one, so the other's peak bytes are left out. */
static void add_run(Profile *profile, const Profile *run, bool with_peak, int sign) {
    PeakKind peak = profile->facts.peak;
    profile->facts.peak = with_peak ? peak : PEAK_UNKNOWN;
    /* A sum may be merged again without end, so it gets a track only from a recording that asked
     * for a timeline. */
    add_whole(profile, (ProfilePart){run}, sign,
              run->timeline.count || run->zone_passes.count || run->tracks.count);
    profile->facts.peak = peak;
}

static const char UNEVEN_WARNING[] =
    "Only some of the profiles that were compared or added have suspended time, so their totals "
    "measure different things. Leave it out with --running (the filter suspended = false).";

static void warn_of_uneven_suspension(Profile *profile, const Profile *first,
                                      const Profile *second) {
    if (first->tree.cells.count && second->tree.cells.count &&
        profile_has_suspended(first) != profile_has_suspended(second))
        profile_fail(profile, warnings_add(&profile->warnings, UNEVEN_WARNING));
}

Status profile_combine(const Profile *first, const Profile *second, bool subtract,
                       Profile **result) {
    ProfileFacts facts = first->facts;
    facts.is_diff |= subtract;
    if (!add_facts(&facts, &second->facts) ||
        !add_within_limit(&facts.duration, subtract ? 0 : second->facts.duration))
        return STATUS_TOO_LARGE;
    bool second_is_higher = second->totals[METRIC_PEAK_BYTES] > first->totals[METRIC_PEAK_BYTES];
    if (!subtract && facts.peak)
        facts.peak = facts.is_diff ? PEAK_UNKNOWN : (second_is_higher ? second : first)->facts.peak;
    Profile *profile = profile_derive(facts, first);
    if (!profile)
        return ENOMEM;
    profile_fail(profile, warnings_add_all(&profile->warnings, &second->warnings));
    warn_of_uneven_suspension(profile, first, second);
    add_run(profile, first, subtract || !second_is_higher, 1);
    add_run(profile, second, subtract || second_is_higher, subtract ? -1 : 1);
    return profile_finish(profile, result);
}

Status profile_of_parts(const ProfilePart *parts, size_t count, Profile **result) {
    ProfileFacts facts = parts[0].profile->facts;
    int64_t end = facts.started + facts.duration;
    for (size_t i = 1; i < count; i++) {
        const ProfileFacts *other = &parts[i].profile->facts;
        end = larger(end, other->started + other->duration);
        if (other->kind != facts.kind || !add_facts(&facts, other))
            return other->kind != facts.kind ? EINVAL : STATUS_TOO_LARGE;
    }
    facts.duration = smaller(end - facts.started, FACT_LIMIT - 1);
    facts.peak = facts.peak && count > 1 ? PEAK_OF_EACH_STATE : facts.peak;
    Profile *profile = profile_derive(facts, parts[0].profile);
    if (!profile)
        return ENOMEM;
    const SizeSeries *sizes = &parts[0].profile->heap_sizes;
    for (size_t i = 0; count == 1 && i < sizes->count; i++)
        profile_fail(profile, VEC_PUSH(&profile->heap_sizes, sizes->items[i]) ? STATUS_OK : ENOMEM);
    for (size_t i = 0; i < count; i++) {
        profile_fail(profile, warnings_add_all(&profile->warnings, &parts[i].profile->warnings));
        add_whole(profile, parts[i], 1, true);
    }
    return profile_finish(profile, result);
}

/* Begins a profile of the part's cells, and frees those. NULL for lack of memory. */
static Profile *part_of(const Profile *whole, ProfileFacts facts, CallTree *part,
                        const bool *hidden, bool ready) {
    Profile *profile = ready ? profile_derive(facts, whole) : NULL;
    part->nodes = whole->tree.nodes;
    if (profile)
        add_part(profile, (ProfilePart){whole}, part, hidden, 1, NULL);
    VEC_FREE(&part->cells);
    return profile;
}

static Status finish_part(Profile *profile, Profile **result) {
    return profile ? profile_finish(profile, result) : ENOMEM;
}

Status profile_of_host_frame(const Profile *profile, const HostFrame *frame, Profile **result) {
    CallTree part = {0};
    bool ready = VEC_EXTEND(&part.cells, frame->share_count);
    for (size_t i = 0; i < part.cells.count; i++) {
        const Share *share = &profile->shares.items[frame->first_share + i];
        const Cell *cell = &profile->tree.cells.items[share->cell];
        part.cells.items[i] = (Cell){cell->node, cell->line, cell->type, .labels = cell->labels,
                                     .values = {share->values[0], share->values[1]}};
    }
    ProfileFacts facts = profile->facts;
    facts.duration = frame->duration;
    facts.slow_frames = 0;
    facts.peak = PEAK_UNKNOWN;
    Profile *of_frame = part_of(profile, facts, &part, NULL, ready);
    if (of_frame)
        profile_add_zone_tallies(of_frame, profile, frame->index, 1);
    return finish_part(of_frame, result);
}

Status profile_of_owner(const Profile *profile, Span owner, Profile **result) {
    const CallTree *tree = &profile->tree;
    StringId *owners = query_node_owners(profile);
    bool *hidden = calloc(tree->nodes.count, sizeof *hidden);
    CallTree part = {0};
    bool ready = owners && hidden;
    for (NodeId node = 1; ready && node < tree->nodes.count; node++)
        hidden[node] =
            owners[node] != NO_ID && !span_equal(profile_string(profile, owners[node]), owner);
    for (size_t i = 0; ready && i < tree->cells.count; i++) {
        Cell cell = tree->cells.items[i];
        cell.caller_line = 0; /* it may be a line of a function that is removed */
        if (span_equal(profile_owner_name(profile, owners[cell.node]), owner))
            ready = VEC_PUSH(&part.cells, cell);
    }
    Status status = finish_part(part_of(profile, profile->facts, &part, hidden, ready), result);
    free(owners);
    free(hidden);
    return status;
}

/* `wanted` says by their ids which sets of labels to keep. It is freed, and may be NULL for lack of
 * memory. */
static Status with_label_sets(const Profile *profile, bool *wanted, Profile **result) {
    CallTree part = {0};
    bool ready = wanted != NULL;
    for (size_t i = 0; ready && i < profile->tree.cells.count; i++) {
        if (wanted[profile->tree.cells.items[i].labels])
            ready = VEC_PUSH(&part.cells, profile->tree.cells.items[i]);
    }
    free(wanted);
    return finish_part(part_of(profile, profile->facts, &part, NULL, ready), result);
}

Status profile_with_label(const Profile *profile, LabelText label, Profile **result) {
    StringId key = pool_find(&profile->strings, label.key);
    size_t sets = pool_count(&profile->label_sets) + 1;
    bool *wanted = calloc(sets, sizeof *wanted);
    for (LabelsId id = 0; wanted && id < sets; id++) {
        StringId value = profile_label_value(profile, id, key);
        wanted[id] = span_equal(label.value, value == NO_ID ? span_of(NO_LABEL_NAME)
                                                            : profile_string(profile, value));
    }
    return with_label_sets(profile, wanted, result);
}

Status profile_in_zone(const Profile *profile, Span name, Profile **result) {
    StringId key = pool_find(&profile->strings, span_of(ZONE_KEY));
    size_t sets = pool_count(&profile->label_sets) + 1;
    bool *wanted = calloc(sets, sizeof *wanted);
    for (LabelsId id = 0; wanted && id < sets; id++) {
        Span names = profile_zone_names(profile, id, key);
        for (Span open; !wanted[id] && zone_names_next(&names, &open);)
            wanted[id] = span_equal(open, name);
    }
    return with_label_sets(profile, wanted, result);
}

/* The result is the sum of one part, which borrows all but its cells and warnings. */
Status profile_of_suspension(const Profile *profile, bool suspended, Profile **result) {
    Profile part = {.facts = profile->facts,
                    .title = profile->title,
                    .strings = profile->strings,
                    .functions = profile->functions,
                    .label_sets = profile->label_sets,
                    .digests = profile->digests,
                    .source_digests = profile->source_digests,
                    .tree.nodes = profile->tree.nodes};
    bool *nodes = query_suspended_nodes(profile);
    bool ready = nodes != NULL;
    for (StringId id = 0; ready && id < pool_count(&profile->warnings); id++) {
        Span warning = pool_get(&profile->warnings, id);
        if (suspended || !span_is(warning, UNEVEN_WARNING))
            ready = pool_intern(&part.warnings, warning) != NO_ID;
    }
    for (size_t i = 0; ready && i < profile->tree.cells.count; i++) {
        if (nodes[profile->tree.cells.items[i].node] == suspended)
            ready = VEC_PUSH(&part.tree.cells, profile->tree.cells.items[i]);
    }
    Status status = ready ? profile_of_parts(&(ProfilePart){&part}, 1, result) : ENOMEM;
    VEC_FREE(&part.tree.cells);
    pool_free(&part.warnings);
    free(nodes);
    return status;
}
