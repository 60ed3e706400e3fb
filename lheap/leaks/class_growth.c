#include "lheap/leaks/class_growth.h"

#include "lheap/leaks/census.h"

#include <errno.h>

static int compare_classes(const void *left, const void *right) {
    const ClassGrowth *a = left;
    const ClassGrowth *b = right;
    int order = descending(a->bytes + a->external, b->bytes + b->external);
    return order ? order : span_compare(a->name, b->name);
}

static bool add_classes(const Snapshot *snapshot, int sign, Pool *names, ClassGrowths *rows) {
    const Classes *classes = &snapshot->classes;
    Ids row_of = {0};
    bool done = VEC_EXTEND(&row_of, pool_count(&classes->names));
    for (StringId id = 0; done && id < row_of.count; id++) {
        ClassGrowth row = {.name = pool_get(&classes->names, id)};
        row_of.items[id] = pool_intern(names, row.name);
        done = row_of.items[id] < rows->count || (row_of.items[id] != NO_ID && VEC_PUSH(rows, row));
    }
    for (ObjectIndex object = 0; done && object < snapshot->graph.objects.count; object++) {
        if (!census_counts(snapshot, object) || !object_bytes(&snapshot->graph, object))
            continue;
        ClassGrowth *row = &rows->items[row_of.items[classes->of.items[object]]];
        row->count += sign;
        row->bytes += sign * object_bytes(&snapshot->graph, object);
        row->external += sign * object_external(&snapshot->graph, object);
    }
    VEC_FREE(&row_of);
    return done;
}

Status class_growth_find(const Snapshot *base, const Snapshot *newer, ClassGrowths *rows) {
    Pool names = {0};
    bool done = add_classes(base, -1, &names, rows) && add_classes(newer, 1, &names, rows);
    pool_free(&names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].count || rows->items[i].bytes || rows->items[i].external)
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    VEC_SORT(rows, compare_classes);
    return done ? STATUS_OK : ENOMEM;
}
