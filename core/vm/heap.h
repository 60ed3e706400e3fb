/* Enumerates, measures and scans every object of a state that is at a safe point, in any phase of
 * the collector. Runs no Lua code and allocates nothing. */
#pragma once

#include "core/vm/kinds.h"
#include "core/vm/proto.h"

typedef struct Scanner Scanner;

/* `name` is an object's address, a number or a key's bits, as `kind` says; or 0. */
typedef void (*ReferenceHandler)(Scanner *scanner, unsigned kind, const void *target,
                                 uintptr_t name);

struct Scanner {
    ReferenceHandler reference;

    const lua_State *running;
    const void *asked_about; /* the running function's references to this are left out */

    /* For the kinds that lie in a call frame. */
    const Proto *frame_proto; /* NULL in C */
    bool frame_is_passing;    /* on the main thread, above its first Lua function */

    /* So the compiler may be at work, with buffers that no object owns. */
    bool saw_unfinished_chunk;

    const void *last_metatable;
    unsigned last_weakness;
};

typedef struct {
    ObjectType type;
    bool dead; /* awaits the sweep, so what it points to may be gone */
    uint64_t bytes;
    Storage storage;
} Measure;

enum { VM_OBJECT_LISTS = 4 };

/* The heads of the lists that between them hold every object once. */
void vm_object_lists(const lua_State *L, const void *heads[VM_OBJECT_LISTS]);

static inline const void *vm_next_object(const void *object) {
    return read_pointer(object, OBJECT_NEXT);
}

/* A string from the nth of `count` stretches of the string table, or NULL. */
const void *vm_some_string(const lua_State *L, size_t nth, size_t count);

static inline bool vm_is_table(const void *object) {
    return read_byte(object, OBJECT_TAG) == TAG_TABLE;
}

static inline bool vm_is_string(const void *object) {
    return (read_byte(object, OBJECT_TAG) & TAG_TYPE_MASK) == LUA_TSTRING;
}

static inline bool vm_is_dead(const lua_State *L, const void *object) {
    unsigned other_white = read_byte(read_pointer(L, THREAD_GLOBAL), GLOBAL_WHITE) ^ MARKS_WHITES;
    return read_byte(object, OBJECT_MARKS) & other_white;
}

static inline Measure vm_measure_string(const lua_State *L, const void *string) {
    return (Measure){TYPE_STRING, vm_is_dead(L, string), STRING_BYTES + vm_string(string).size + 1};
}

/* Asks for the blocks that scanning the object will read. */
static inline void vm_prefetch_parts(const void *object) {
    if (vm_is_table(object)) {
        __builtin_prefetch(read_pointer(object, TABLE_ARRAY));
        __builtin_prefetch(read_pointer(object, TABLE_NODES));
        __builtin_prefetch(field_at(read_pointer(object, TABLE_NODES), (size_t)3 * NODE_SIZE));
    }
}

/* Each reports every reference, and measures. */
void vm_scan_roots(Scanner *scanner, Measure *measure);
void vm_scan_object(Scanner *scanner, const void *object, Measure *measure);

static inline HeapSizes vm_heap_sizes(void) {
    return (HeapSizes){
        .headers = {[TYPE_STATE] = (uint32_t)vm_layout.global_size,
                    [TYPE_TABLE] = TABLE_SIZE,
                    [TYPE_STRING] = STRING_BYTES + 1,
                    [TYPE_FUNCTION] = CLOSURE_UPVALUES,
                    [TYPE_C_FUNCTION] = CLOSURE_UPVALUES,
                    [TYPE_UPVALUE] = UPVALUE_SIZE,
                    [TYPE_USERDATA] = USERDATA_PLAIN_SIZE,
                    [TYPE_THREAD] = (uint32_t)vm_layout.thread_block,
                    [TYPE_PROTO] = PROTO_SIZE},
        .array_slot = VALUE_SIZE,
        .hash_slot = NODE_SIZE,
    };
}

/* Lua's own count, which lua_gc does not give inside a finalizer. */
uint64_t vm_heap_bytes(const lua_State *L);

/* The object that the value at `index` is, or NULL if it is not collectable. */
const void *vm_object_at(lua_State *L, int index);

/* Where a thread would lie in an allocated block, or NULL. Other objects start their blocks. */
static inline const void *vm_thread_in_block(const void *block, size_t size) {
    return size == vm_layout.thread_block ? field_at(block, vm_layout.thread_offset) : NULL;
}

static inline const void *vm_block_of(const void *object) {
    bool thread = read_byte(object, OBJECT_TAG) == TAG_THREAD;
    return (const char *)object - (thread ? vm_layout.thread_offset : 0);
}

/* A new state's first two requests are for a block of one of these sizes, and then the other. */
static inline size_t vm_state_block_size(void) {
    return vm_layout.thread_block + vm_layout.global_size;
}

static inline size_t vm_first_stack_size(void) {
    return vm_layout.first_stack;
}

static inline lua_State *vm_state_in_block(void *block) {
    return field_at(block, vm_layout.thread_offset);
}

/* Collects until finalized objects are gone too. Returns false where Lua forbids it. */
bool vm_collect_fully(lua_State *L);

/* From now on the collector frees objects without finalizing them. Only for a forked child. */
void vm_disable_finalizers(lua_State *L);
