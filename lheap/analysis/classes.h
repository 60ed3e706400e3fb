/* What people call each object: `Plink`, `class Player`, `{x,y}`, `array`, `string`. */
#pragma once

#include "core/base/short_string.h"
#include "lheap/analysis/class_table.h"

Status classes_compute(const Graph *graph, Classes *classes);
void classes_free(Classes *classes);

static inline Span class_name(const Classes *classes, ObjectIndex object) {
    return pool_get(&classes->names, classes->of.items[object]);
}

/* Whether the class is specific: a name or a set of keys, rather than `array` or `table`. */
static inline bool has_telling_class(const Classes *classes, ObjectIndex object) {
    Span name = class_name(classes, object);
    return classes->traits.items[object] & TRAIT_INSTANCE ||
           (span_starts_with(name, span_of("{")) && !span_is(name, "{}"));
}

/* Whether a string key is part of its table's shape, like `x`, rather than data, like "user17". */
static inline bool key_is_fixed(const Classes *classes, ObjectIndex table, ObjectIndex key) {
    return classes->traits.items[table] & TRAIT_MODULES ||
           (key != NO_ID && !(classes->traits.items[table] & TRAIT_DICTIONARY) &&
            classes->traits.items[key] & (TRAIT_CONSTANT | TRAIT_WORD));
}

/* Whether two classes are the same, or are records of which one only lacks some of the other's
 * keys, as the leaves and the branches of a tree do. */
bool classes_are_kin(Span a, Span b);

/* `Player:update`, `main chunk`, or empty if it has no name. */
Span proto_name(const Graph *graph, const Classes *classes, ObjectIndex proto);

/* Appends `game.lua:12`. */
void proto_place(const Graph *graph, ObjectIndex proto, ShortString *text);
