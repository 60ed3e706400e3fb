#include "core/profile/label_query.h"

#include <errno.h>

bool profile_has_label_key(const Profile *profile, Span key) {
    StringId wanted = pool_find(&profile->strings, key);
    for (LabelsId id = 1; wanted != NO_ID && id <= pool_count(&profile->label_sets); id++) {
        if (profile_label_value(profile, id, wanted) != NO_ID)
            return true;
    }
    return false;
}

Charges *query_label_sets(const Profile *profile) {
    bool *suspended = query_suspended_nodes(profile);
    Charges *sets = suspended ? calloc(pool_count(&profile->label_sets) + 1, sizeof *sets) : NULL;
    for (size_t i = 0; sets && i < profile->tree.cells.count; i++) {
        const Cell *cell = &profile->tree.cells.items[i];
        Charges *set = &sets[cell->labels];
        int64_t *sums = suspended[cell->node] ? set->suspended : set->running;
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            sums[metric] += cell->values[metric];
    }
    free(suspended);
    return sets;
}

typedef struct {
    const Profile *profile;
    LabelRows *rows;
    Map row_ids;   /* by key and value */
    Charges whole; /* of all the sets */
} LabelTable;

/* Finds or adds. NO_ID for lack of memory. */
static uint32_t label_row(LabelTable *table, LabelRow added) {
    uint64_t key = (uint64_t)added.label.key << 32 | added.label.value;
    uint32_t id = map_get(&table->row_ids, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)table->rows->count;
    return VEC_PUSH(table->rows, added) && map_put(&table->row_ids, key, id) ? id : NO_ID;
}

/* A key's first row is for the samples that lack it. It starts with everything. */
static uint32_t unlabelled_row(LabelTable *table, Span key, StringId key_id) {
    return label_row(table, (LabelRow){key,
                                       span_of(NO_LABEL_NAME),
                                       {key_id, NO_ID},
                                       (uint32_t)table->rows->count,
                                       .charges = table->whole});
}

static bool charge_label(LabelTable *table, Label label, const Charges *charges) {
    LabelRow row = {profile_string(table->profile, label.key),
                    profile_string(table->profile, label.value), label};
    row.group = unlabelled_row(table, row.key, label.key);
    /* A value that is spelled so shares that row, as it does in a filter. */
    if (row.group == NO_ID || span_is(row.name, NO_LABEL_NAME))
        return row.group != NO_ID;
    uint32_t id = label_row(table, row);
    if (id == NO_ID)
        return false;
    charges_add(&table->rows->items[id].charges, charges, 1);
    charges_add(&table->rows->items[row.group].charges, charges, -1);
    return true;
}

static bool charge_labels(LabelTable *table, const Charges *sets, const Span *key) {
    const Profile *profile = table->profile;
    StringId zone_key = pool_find(&profile->strings, span_of(ZONE_KEY));
    StringId wanted = key ? pool_find(&profile->strings, *key) : NO_ID;
    for (LabelsId id = 0; id <= pool_count(&profile->label_sets); id++)
        charges_add(&table->whole, &sets[id], 1);
    bool done = !key || unlabelled_row(table, *key, wanted) != NO_ID;
    for (LabelsId id = 1; done && id <= pool_count(&profile->label_sets); id++) {
        Labels labels = profile_labels(profile, id);
        for (size_t i = 0; done && i < labels.count; i++) {
            if (labels.items[i].key != zone_key && (!key || labels.items[i].key == wanted))
                done = charge_label(table, labels.items[i], &sets[id]);
        }
    }
    return done;
}

static int compare_label_rows(const void *left, const void *right) {
    const LabelRow *a = left;
    const LabelRow *b = right;
    if (a->group != b->group)
        return descending(b->group, a->group);
    if (a->rank != b->rank)
        return a->rank < b->rank ? 1 : -1;
    return span_compare(a->name, b->name);
}

void label_rows_sort(LabelRows *rows) {
    VEC_SORT(rows, compare_label_rows);
}

Status query_labels(const Profile *profile, size_t metric, const Span *key, LabelRows *rows) {
    LabelTable table = {profile, rows};
    Charges *sets = query_label_sets(profile);
    bool done = sets && charge_labels(&table, sets, key);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        LabelRow row = rows->items[i];
        row.rank = (double)charges_sum(&row.charges, metric == ANY_METRIC ? 0 : metric);
        if (metric == ANY_METRIC || row.charges.running[metric] || row.charges.suspended[metric])
            rows->items[kept++] = row;
    }
    rows->count = kept;
    label_rows_sort(rows);
    map_free(&table.row_ids);
    free(sets);
    return done ? STATUS_OK : ENOMEM;
}

/* Finds or adds. `names` has the rows' names, in their order. NULL for lack of memory. */
static ZoneRow *zone_row(Pool *names, ZoneRows *rows, Span name) {
    StringId id = pool_intern(names, name);
    if (id == NO_ID || (id == rows->count && !VEC_PUSH(rows, (ZoneRow){name})))
        return NULL;
    return &rows->items[id];
}

static bool add_tallies(const Profile *profile, Pool *names, ZoneRows *rows) {
    for (size_t i = 0; i < profile->zones.count; i++) {
        const Zone *zone = &profile->zones.items[i];
        if (zone->host_frame)
            continue;
        ZoneRow *row = zone_row(names, rows, profile_string(profile, zone->name));
        if (!row)
            return false;
        row->is_counted = true;
        row->tally = zone->tally;
    }
    return true;
}

static bool charge_zones(const Profile *profile, const Charges *sets, Pool *names, ZoneRows *rows) {
    StringId key = pool_find(&profile->strings, span_of(ZONE_KEY));
    Map latest_set = {0}; /* by row, so that a name that a file repeats counts once */
    bool done = true;
    for (LabelsId id = 1; done && id <= pool_count(&profile->label_sets); id++) {
        Span path = profile_zone_names(profile, id, key);
        for (Span name; done && zone_names_next(&path, &name);) {
            ZoneRow *row = zone_row(names, rows, name);
            uint64_t index = row ? (uint64_t)(row - rows->items) : 0;
            if (row && map_get(&latest_set, index) != id)
                charges_add(&row->charges, &sets[id], 1);
            done = row && map_put(&latest_set, index, id);
        }
    }
    map_free(&latest_set);
    return done;
}

static int compare_zone_rows(const void *left, const void *right) {
    const ZoneRow *a = left;
    const ZoneRow *b = right;
    int order = descending(a->tally.total, b->tally.total);
    order = order ? order : descending(charges_sum(&a->charges, 0), charges_sum(&b->charges, 0));
    return order ? order : span_compare(a->name, b->name);
}

Status query_zones(const Profile *profile, ZoneRows *rows) {
    Pool names = {0};
    Charges *sets = query_label_sets(profile);
    bool done =
        sets && add_tallies(profile, &names, rows) && charge_zones(profile, sets, &names, rows);
    VEC_SORT(rows, compare_zone_rows);
    pool_free(&names);
    free(sets);
    return done ? STATUS_OK : ENOMEM;
}

static int compare_sizes(const void *left, const void *right) {
    const ZoneRow *a = left;
    const ZoneRow *b = right;
    int order = descending(llabs(a->tally.total), llabs(b->tally.total));
    order =
        order ? order
              : descending(llabs(charges_sum(&a->charges, 0)), llabs(charges_sum(&b->charges, 0)));
    return order ? order : span_compare(a->name, b->name);
}

void zone_rows_sort_by_size(ZoneRows *rows) {
    VEC_SORT(rows, compare_sizes);
}
