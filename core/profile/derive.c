#include "core/profile/derive.h"

#include "core/profile/query.h"

#include <errno.h>

FunctionId profile_copy_function(Profile *profile, const Profile *other, FunctionId id) {
    Function function = profile_function(other, id);
    function.name = profile_add_string(profile, profile_string(other, function.name));
    function.source = profile_add_string(profile, profile_string(other, function.source));
    if (function.owner != NO_ID)
        function.owner = profile_add_string(profile, profile_string(other, function.owner));
    return profile_add_function(profile, function);
}

/* `tree` has the other's nodes, and any cells. Those that `hidden` marks, if given, are left out.
 */
static void add_part(Profile *profile, const Profile *other, const CallTree *tree,
                     const bool *hidden, int sign) {
    FunctionId *functions = tree_functions_in_use(tree);
    Ids copies = {0}; /* ids plus one */
    bool ready = functions && VEC_EXTEND(&copies, pool_count(&other->functions));
    for (NodeId node = 1; ready && node < tree->nodes.count; node++) {
        FunctionId id = hidden && hidden[node] ? NO_ID : functions[node];
        if (id != NO_ID && !copies.items[id])
            copies.items[id] = profile_copy_function(profile, other, id) + 1;
        functions[node] = id == NO_ID ? NO_ID : copies.items[id] - 1;
    }
    if (ready)
        profile_add_tree(profile, tree, functions, sign, NULL);
    else
        profile_fail(profile, ENOMEM);
    VEC_FREE(&copies);
    free(functions);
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

static bool add_within_limit(int64_t *sum, int64_t more) {
    *sum += more;
    return *sum < FACT_LIMIT;
}

Status profile_combine(const Profile *first, const Profile *second, bool subtract,
                       Profile **result) {
    ProfileFacts facts = first->facts;
    const ProfileFacts *other = &second->facts;
    facts.is_diff = subtract || facts.is_diff || other->is_diff;
    facts.timer = facts.timer == other->timer ? facts.timer : TIMER_MIXED;
    facts.started = other->started < facts.started ? other->started : facts.started;
    facts.interval = other->interval > facts.interval ? other->interval : facts.interval;
    if (!add_within_limit(&facts.dropped, other->dropped) ||
        !add_within_limit(&facts.blocks_seen, other->blocks_seen) ||
        !add_within_limit(&facts.duration, subtract ? 0 : other->duration))
        return STATUS_TOO_LARGE;
    Profile *profile = profile_derive(facts, first);
    if (!profile)
        return ENOMEM;
    profile_fail(profile, warnings_add_all(&profile->warnings, &second->warnings));
    add_part(profile, first, &first->tree, NULL, 1);
    add_part(profile, second, &second->tree, NULL, subtract ? -1 : 1);
    return profile_finish(profile, result);
}

/* Frees the part's cells. */
static Status finish_part(const Profile *whole, ProfileFacts facts, CallTree *part,
                          const bool *hidden, bool ready, Profile **result) {
    Profile *profile = ready ? profile_derive(facts, whole) : NULL;
    part->nodes = whole->tree.nodes;
    if (profile)
        add_part(profile, whole, part, hidden, 1);
    VEC_FREE(&part->cells);
    return profile ? profile_finish(profile, result) : ENOMEM;
}

Status profile_of_host_frame(const Profile *profile, const HostFrame *frame, Profile **result) {
    CallTree part = {0};
    bool ready = VEC_EXTEND(&part.cells, frame->share_count);
    for (size_t i = 0; i < part.cells.count; i++) {
        const Share *share = &profile->shares.items[frame->first_share + i];
        const Cell *cell = &profile->tree.cells.items[share->cell];
        part.cells.items[i] = (Cell){cell->node, cell->line, cell->type,
                                     .values = {share->values[0], share->values[1]}};
    }
    ProfileFacts facts = profile->facts;
    facts.duration = frame->duration;
    facts.slow_frames = 0;
    return finish_part(profile, facts, &part, NULL, ready, result);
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
        if (span_equal(profile_owner_name(profile, owners[tree->cells.items[i].node]), owner))
            ready = VEC_PUSH(&part.cells, tree->cells.items[i]);
    }
    Status status = finish_part(profile, profile->facts, &part, hidden, ready, result);
    free(owners);
    free(hidden);
    return status;
}
