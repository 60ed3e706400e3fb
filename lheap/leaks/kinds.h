/* What tells the members of a mixed list apart. Unlike a class's name, a kind outlasts the small
 * changes of a table's life, such as gaining a field. Kinds of different snapshots can be compared.
 */
#pragma once

#include "lheap/analysis/snapshot.h"

typedef struct {
    uint64_t name; /* a digest of an instance's class, or of the code that it runs; else the type */
    uint64_t keys; /* of a plain table: a bit for each key that the code spells out */
} Kind;

/* Remembers the kinds of one snapshot, which needs its classes. */
typedef struct {
    const Snapshot *snapshot;
    VEC(Kind) by_class; /* the name is 0 until it is known */
    ObjectIndex latest_proto;
    Kind latest_code;
    Map large_ids; /* by table or coroutine with many references: an index into `large` */
    VEC(Kind) large;
} Kinds;

bool kinds_init(Kinds *kinds, const Snapshot *snapshot);
void kinds_free(Kinds *kinds);

Kind kind_of(Kinds *kinds, ObjectIndex object);

/* The same, with all plain tables alike. */
Kind broad_kind_of(Kinds *kinds, ObjectIndex object);

/* The prototype of a closure, or of a coroutine's outermost Lua function; else NO_ID. */
ObjectIndex code_run_by(const Graph *graph, ObjectIndex object);

static inline bool kinds_are_equal(Kind a, Kind b) {
    return a.name == b.name && a.keys == b.keys;
}

/* Also true of two records that share most of the smaller one's keys. */
bool kinds_are_kin(Kind a, Kind b);

static inline bool is_instance(const Snapshot *snapshot, ObjectIndex object) {
    return snapshot->classes.traits.items[object] & TRAIT_INSTANCE;
}
