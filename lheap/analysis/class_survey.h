/* Finds which tables are classes or metatables, which of them belong together, and what holds them.
 * metatables.c makes names from that. */
#pragma once

#include "lheap/analysis/class_table.h"

/* Keys of `holders`, besides an object's own index. */
#define GIVEN_NAME(metatable) ((uint64_t)1 << 32 | (metatable))
#define CLASS_OF_INSTANCES(metatable) ((uint64_t)3 << 32 | (metatable))
#define CLASS_OF_MEMBERS(metatable) ((uint64_t)2 << 32 | (metatable))
#define MEMBERS_OF_CLASS(class) ((uint64_t)4 << 32 | (class))

/* Fills in the traits of classes, metatables and constants, and `holders`. */
Status class_survey(const Graph *graph, Classes *classes);

/* 0 for a variable's name that says nothing of the class; higher is better. */
int name_merit(Span name);

/* NO_ID if there is no such field, or the table is NO_ID or too large for a class. */
static inline ObjectIndex class_field(const Graph *graph, ObjectIndex table, const char *key) {
    bool small = table != NO_ID && object_edge_count(graph, table) <= MOST_CLASS_EDGES;
    return small ? object_field(graph, table, key) : NO_ID;
}
