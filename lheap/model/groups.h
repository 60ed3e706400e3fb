/* Totals over groups of objects, such as classes or owners. */
#pragma once

#include "lheap/model/graph.h"

typedef struct {
    uint32_t group;
    int64_t count;
    int64_t bytes;
    int64_t retained; /* by members that no other member dominates */
    int64_t external; /* the external memory that those members retain */
} GroupTotal;

typedef VEC(GroupTotal) GroupTotals;

/* With `alone`, the object retains itself and nothing else. */
static inline void group_add(const Graph *graph, GroupTotal *total, uint32_t group,
                             ObjectIndex object, bool alone) {
    total->group = group;
    total->count += object_bytes(graph, object) != 0;
    total->bytes += object_bytes(graph, object);
    total->retained += alone ? object_bytes(graph, object) : 0;
    total->external += alone ? object_external(graph, object) : 0;
}

/* Drops the empty ones, and puts first those that retain most, in Lua and outside. */
void groups_finish(GroupTotals *totals);
