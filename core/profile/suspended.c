#include "core/profile/suspended.h"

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
