/* Copies a state's heap into a graph, a stretch at a time. Runs no Lua code. */
#pragma once

#include "core/vm/heap.h"
#include "lheap/capture/addresses.h"
#include "lheap/model/graph.h"

enum { LOOK_AHEAD = 32 };

typedef struct {
    ObjectIndex key;
    ObjectIndex value;
    ObjectIndex table;
} Ephemeron;

typedef struct {
    const void *address;
    ObjectIndex index;
} KnownIndex;

/* A long string that is a key, or that would be a table's name if that table is a class. */
typedef struct {
    const void *string;
    ObjectIndex class_table; /* NO_ID for a key */
} LongName;

typedef struct {
    Scanner scanner;
    Graph *graph;
    size_t kept_text;
    Status status;
    Addresses addresses;
    Addresses bare_upvalues; /* the upvalues among them that have no header (Lua 5.3) */
    Addresses borrowed;      /* the shared objects among them that lie in another state */
    KnownIndex popular[256]; /* a cache of the indices of keys and metatables */
    AddressCursor cursor;
    const char *upcoming[LOOK_AHEAD]; /* by index; being prefetched */
    size_t edge_capacity;
    ObjectIndex scanned;
    Map stack_slot_ids;
    VEC(Ephemeron) ephemerons;
    VEC(const Proto *) protos;
    VEC(LongName) long_names;
} Walk;

/* Lists the objects for an empty graph. `kept_text` is how many bytes of each string to keep, and
 * `asked_about` is as in Scanner. */
void walk_begin(Walk *walk, Graph *graph, const lua_State *L, size_t kept_text,
                const void *asked_about);

/* Scans up to `count` more objects, and returns whether any are left. Between calls the heap may
 * change, so long as no listed object is freed. */
bool walk_continue(Walk *walk, size_t count);

/* Completes the graph's sizes and edges, once all is scanned. */
Status walk_finish(Walk *walk);

void walk_free(Walk *walk);

/* The index of the listed object that lives in a block that is being freed, or NO_ID. */
static inline ObjectIndex freed_object_index(Addresses *addresses, const void *block, size_t size) {
    ObjectIndex index = addresses_index(addresses, block);
    const void *thread = vm_thread_in_block(block, size);
    return index == NO_ID && thread ? addresses_index(addresses, thread) : index;
}
