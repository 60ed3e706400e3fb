/* What an object's bytes are for. */
#pragma once

#include "lheap/model/graph.h"

typedef enum {
    PART_HEADER,
    PART_ARRAY,
    PART_HASH,
    PART_TEXT,
    PART_UPVALUES,
    PART_PAYLOAD,
    PART_USER_VALUES,
    PART_STACK,
    PART_CALL_FRAMES,
    PART_BYTECODE,
    PART_CONSTANTS,
    PART_DEBUG_INFO,
    PART_LINKS,
    PART_STRING_TABLE,
    PART_COMPILER,
    PART_COUNT,
} Part;

extern const char *const PART_NAMES[PART_COUNT];

typedef struct {
    int64_t count;
    int64_t bytes;
    int64_t spare;              /* the sum of `unused` */
    int64_t sizes[PART_COUNT];  /* these add up to `bytes` */
    int64_t unused[PART_COUNT]; /* capacity within each that holds nothing */
} Parts;

void parts_add(const Graph *graph, ObjectIndex object, Parts *parts);

/* Bytes of unused capacity. */
int64_t parts_spare(const Graph *graph, ObjectIndex object);

typedef struct {
    ObjectType type;
    Parts parts;
    int64_t external;
} TypeRow;

/* Largest first. Returns how many types there are. */
size_t parts_by_type(const Graph *graph, TypeRow rows[TYPE_COUNT]);
