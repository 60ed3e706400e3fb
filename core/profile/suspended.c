#include "core/profile/suspended.h"

#include "core/profile/derive.h"

#include <errno.h>

void charges_add(Charges *sum, const Charges *added, int sign) {
    for (size_t metric = 0; metric < MAX_METRICS; metric++) {
        sum->running[metric] += sign * added->running[metric];
        sum->suspended[metric] += sign * added->suspended[metric];
    }
}

static bool heads_suspended(const Profile *profile, Node node) {
    return node.parent == ROOT && profile->facts.kind == PROFILE_WALL &&
           profile_function_is(profile, node.function, SUSPENDED_NAME);
}

bool profile_has_suspended(const Profile *profile) {
    for (NodeId id = 1; id < profile->tree.nodes.count; id++) {
        if (heads_suspended(profile, profile->tree.nodes.items[id]))
            return true;
    }
    return false;
}

bool *query_suspended_nodes(const Profile *profile) {
    bool *suspended = calloc(profile->tree.nodes.count, sizeof *suspended);
    for (NodeId id = 1; suspended && id < profile->tree.nodes.count; id++) {
        Node node = profile->tree.nodes.items[id];
        suspended[id] = suspended[node.parent] || heads_suspended(profile, node);
    }
    return suspended;
}

static Status add_suspended(const Profile *profile, TimeSplit *split) {
    bool *suspended = query_suspended_nodes(profile);
    if (!suspended)
        return ENOMEM;
    for (size_t i = 0; i < profile->tree.cells.count; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        for (size_t metric = 0; suspended[cell->node] && metric < MAX_METRICS; metric++) {
            split->totals.suspended[metric] += cell->values[metric];
            split->magnitudes.suspended[metric] += llabs(cell->values[metric]);
        }
    }
    free(suspended);
    return STATUS_OK;
}

Status query_time_split(const Profile *profile, TimeSplit *split) {
    *split = (TimeSplit){0};
    Status status = profile_has_suspended(profile) ? add_suspended(profile, split) : STATUS_OK;
    Profile running = {.facts = profile->facts};
    for (size_t metric = 0; metric < MAX_METRICS; metric++) {
        split->totals.running[metric] = profile->totals[metric] - split->totals.suspended[metric];
        running.magnitudes[metric] = split->magnitudes.running[metric] =
            profile->magnitudes[metric] - split->magnitudes.suspended[metric];
    }
    split->rate = profile_rate(&running);
    return status;
}

static const char UNEVEN_WARNING[] =
    "Only some of the profiles that were compared or added have suspended time, so their totals "
    "measure different things. Leave it out with --running (the filter suspended = false).";

void profile_warn_of_uneven_suspension(Profile *profile, const Profile *first,
                                       const Profile *second) {
    if (first->tree.cells.count && second->tree.cells.count &&
        profile_has_suspended(first) != profile_has_suspended(second))
        profile_fail(profile, warnings_add(&profile->warnings, UNEVEN_WARNING));
}

/* The result is the sum of one part, which has cells and warnings of its own and borrows the rest.
 */
Status profile_of_suspension(const Profile *profile, bool suspended, Profile **result) {
    Profile part = {.facts = profile->facts,
                    .title = profile->title,
                    .strings = profile->strings,
                    .functions = profile->functions,
                    .label_sets = profile->label_sets,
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
