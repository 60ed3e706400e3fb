/* The queries that divide a profile by type, by owner and by host frame. */
#include "core/base/sort.h"
#include "core/profile/query.h"

#include <errno.h>

static int compare_breakdown(const void *left, const void *right) {
    const BreakdownRow *a = left;
    const BreakdownRow *b = right;
    return a->self != b->self ? descending(a->self, b->self) : span_compare(a->name, b->name);
}

static Status finish_breakdown(BreakdownRows *rows) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].self)
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    VEC_SORT(rows, compare_breakdown);
    return STATUS_OK;
}

static int compare_sizes(const void *left, const void *right) {
    const BreakdownRow *a = left;
    const BreakdownRow *b = right;
    int order = descending(llabs(a->self), llabs(b->self));
    return order ? order : span_compare(a->name, b->name);
}

void breakdown_sort_by_size(BreakdownRows *rows) {
    VEC_SORT(rows, compare_sizes);
}

Status query_types(const Profile *profile, size_t metric, BreakdownRows *rows) {
    if (!VEC_EXTEND(rows, BLOCK_TYPE_COUNT))
        return ENOMEM;
    for (size_t i = 0; i < profile->tree.cells.count && profile->facts.kind == PROFILE_ALLOC; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        rows->items[cell->type].name = span_of(BLOCK_TYPE_NAMES[cell->type]);
        rows->items[cell->type].self += cell->values[metric];
    }
    return finish_breakdown(rows);
}

StringId *query_node_owners(const Profile *profile) {
    const CallTree *tree = &profile->tree;
    StringId *owners = malloc(tree->nodes.count * sizeof *owners);
    if (!owners)
        return NULL;
    owners[ROOT] = NO_ID;
    for (NodeId id = 1; id < tree->nodes.count; id++) {
        StringId own = profile_function(profile, tree->nodes.items[id].function).owner;
        owners[id] = own != NO_ID ? own : owners[tree->nodes.items[id].parent];
    }
    return owners;
}

Status query_owners(const Profile *profile, size_t metric, BreakdownRows *rows) {
    StringId *owners = query_node_owners(profile);
    bool ready = owners && VEC_EXTEND(rows, pool_count(&profile->strings) + 1);
    for (size_t i = 0; ready && i < profile->tree.cells.count; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        BreakdownRow *row = &rows->items[(StringId)(owners[cell->node] + 1)];
        row->name = profile_owner_name(profile, owners[cell->node]);
        row->self += cell->values[metric];
    }
    free(owners);
    return ready ? finish_breakdown(rows) : ENOMEM;
}

static int compare_host_frames(const void *left, const void *right) {
    const HostFrame *a = left;
    const HostFrame *b = right;
    return a->duration != b->duration ? descending(a->duration, b->duration)
                                      : descending(b->index, a->index);
}

Status query_host_frames(const Profile *profile, HostFrameSeries *host_frames) {
    if (!VEC_EXTEND(host_frames, profile->host_frames.count))
        return ENOMEM;
    for (size_t i = 0; i < host_frames->count; i++)
        host_frames->items[i] = profile->host_frames.items[i];
    VEC_SORT(host_frames, compare_host_frames);
    return STATUS_OK;
}

static int compare_values(const void *left, const void *right) {
    return descending(*(const int64_t *)right, *(const int64_t *)left);
}

/* By nearest rank. */
static void find_percentiles(const HostFrame *host_frames, size_t count, size_t field,
                             int64_t *scratch, int64_t *found) {
    static const size_t PER_THOUSAND[PERCENTILE_COUNT] = {500, 900, 990, 999, 1000};
    for (size_t i = 0; i < count; i++)
        memcpy(&scratch[i], (const char *)&host_frames[i] + field, sizeof *scratch);
    sort_stably(scratch, count, sizeof *scratch, compare_values);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        found[i] = scratch[(count * PER_THOUSAND[i] + 999) / 1000 - 1];
}

Status query_percentiles(const Profile *profile, Percentiles *percentiles) {
    *percentiles = (Percentiles){.caveat = ""};
    if (!profile->host_frames.count)
        return STATUS_OK;
    const HostFrame *first = &profile->host_frames.items[profile->host_frames.count - 1];
    size_t count = 1;
    for (; first > profile->host_frames.items && first[-1].index + 1 == first->index; first--)
        count++;
    int64_t *scratch = malloc(count * sizeof *scratch);
    if (!scratch)
        return ENOMEM;
    percentiles->host_frames = (int64_t)count;
    find_percentiles(first, count, offsetof(HostFrame, duration), scratch, percentiles->duration);
    find_percentiles(first, count, offsetof(HostFrame, gc_time), scratch, percentiles->gc_time);
    find_percentiles(first, count, offsetof(HostFrame, allocated), scratch, percentiles->allocated);
    if (profile->facts.kind == PROFILE_ALLOC && !percentiles->gc_time[PERCENTILE_COUNT - 1])
        percentiles->caveat = "The collector's time shows as 0 unless time is profiled too.";
    free(scratch);
    return STATUS_OK;
}
