#include "lheap/model/parts.h"

#include "core/base/sort.h"

const char *const PART_NAMES[PART_COUNT] = {
    "header",    "array part",  "hash part", "text",         "upvalues",
    "payload",   "user values", "stack",     "call frames",  "bytecode",
    "constants", "debug info",  "links",     "string table", "compiler"};

/* By type: what Storage's three sizes are, and then what the remaining bytes are. */
static const Part PURPOSES[TYPE_COUNT][4] = {
    [TYPE_STATE] = {PART_STRING_TABLE, [3] = PART_COMPILER},
    [TYPE_TABLE] = {PART_ARRAY, PART_HASH},
    [TYPE_STRING] = {[3] = PART_TEXT},
    [TYPE_FUNCTION] = {[3] = PART_UPVALUES},
    [TYPE_C_FUNCTION] = {[3] = PART_UPVALUES},
    [TYPE_USERDATA] = {PART_PAYLOAD, [3] = PART_USER_VALUES},
    [TYPE_THREAD] = {PART_STACK, PART_CALL_FRAMES},
    [TYPE_PROTO] = {PART_BYTECODE, PART_CONSTANTS, PART_DEBUG_INFO, PART_LINKS},
};

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static Storage storage_of(const Graph *graph, ObjectIndex index, uint64_t body) {
    const Object *object = &graph->objects.items[index];
    if (type_has_extra(object_type(graph, index)))
        return object_extra(graph, index)->storage;
    if (object->type != TYPE_TABLE)
        return (Storage){.sizes[0] = object->type == TYPE_USERDATA ? object->payload : 0};
    uint64_t hash = table_hash_bytes(graph, object);
    return (Storage){{body - least(hash, body), hash},
                     {(uint64_t)object->unused_slots[0] * graph->sizes.array_slot,
                      (uint64_t)object->unused_slots[1] * graph->sizes.hash_slot}};
}

/* Each part is limited to the object's remaining bytes, since a loaded file's sizes may be
 * wrong. */
void parts_add(const Graph *graph, ObjectIndex object, Parts *parts) {
    const Part *purposes = PURPOSES[object_type(graph, object)];
    uint64_t left = graph->objects.items[object].bytes;
    uint64_t header = least(left, graph->sizes.headers[object_type(graph, object)]);
    parts->count += left != 0;
    parts->bytes += (int64_t)left;
    parts->sizes[PART_HEADER] += (int64_t)header;
    left -= header;
    Storage storage = storage_of(graph, object, left);
    for (size_t i = 0; i < COUNT_OF(storage.sizes); i++) {
        uint64_t size = least(storage.sizes[i], left);
        uint64_t unused = i < COUNT_OF(storage.unused) ? least(storage.unused[i], size) : 0;
        parts->sizes[purposes[i]] += (int64_t)size;
        parts->unused[purposes[i]] += (int64_t)unused;
        parts->spare += (int64_t)unused;
        left -= size;
    }
    parts->sizes[purposes[3]] += (int64_t)left;
}

int64_t parts_spare(const Graph *graph, ObjectIndex object) {
    ObjectType type = object_type(graph, object);
    if (type == TYPE_TABLE ? !graph->objects.items[object].payload : !type_has_extra(type))
        return 0;
    Parts parts = {0};
    parts_add(graph, object, &parts);
    return parts.spare;
}

static int compare_rows(const void *left, const void *right) {
    const TypeRow *a = left;
    const TypeRow *b = right;
    int order = descending(a->parts.bytes + a->external, b->parts.bytes + b->external);
    return order ? order : descending(a->parts.count, b->parts.count);
}

size_t parts_by_type(const Graph *graph, TypeRow rows[TYPE_COUNT]) {
    for (ObjectType type = 0; type < TYPE_COUNT; type++)
        rows[type] = (TypeRow){.type = type};
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        parts_add(graph, object, &rows[object_type(graph, object)].parts);
    for (size_t i = 0; i < graph->externals.count; i++) {
        const External *external = &graph->externals.items[i];
        rows[object_type(graph, external->object)].external += external->bytes;
    }
    sort_stably(rows, TYPE_COUNT, sizeof *rows, compare_rows);
    size_t count = 0;
    while (count < TYPE_COUNT && rows[count].parts.count)
        count++;
    return count;
}
