/* Enumerates, measures and scans every object of a state that is at a safe point, in any phase of
 * the collector. Runs no Lua code and allocates nothing. */
#pragma once

#include "core/vm/scanner.h"

enum { VM_OBJECT_LISTS = 5 };

/* The heads of the lists that between them hold every object with a header once. */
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

static inline Measure vm_measure_string(const lua_State *L, const void *string) {
    StringSize size = string_size(string);
    return (Measure){TYPE_STRING, vm_is_dead(L, string), size.counted, .external = size.external};
}

/* Prefetches the blocks that scanning the object will read. Unless it is inlined first, gcc drops
 * the call as having no effect. */
__attribute__((always_inline)) static inline void vm_prefetch_parts(const void *object) {
    if (vm_is_table(object)) {
        __builtin_prefetch(read_pointer(object, TABLE_ARRAY));
        __builtin_prefetch(read_pointer(object, TABLE_NODES));
        __builtin_prefetch(field_at(read_pointer(object, TABLE_NODES), (size_t)3 * NODE_SIZE));
    }
}

/* In 5.3, upvalues have no header and are on no list. Only vm_scan_upvalue may be given one. */
#define VM_UPVALUES_ARE_UNLISTED (TAG_UPVALUE < 0)

/* The unlisted upvalues of a listed object, alive or dead. Returns false if `visit` does. */
bool vm_each_unlisted_upvalue(const void *object, bool (*visit)(void *context, const void *upvalue),
                              void *context);

/* Each of these reports all of an object's references to the scanner, and fills in `measure`. */
void vm_scan_upvalue(Scanner *scanner, const void *upvalue, Measure *measure);
void vm_scan_roots(Scanner *scanner, Measure *measure);
void vm_scan_object(Scanner *scanner, const void *object, Measure *measure);

static inline HeapSizes vm_heap_sizes(void) {
    return (HeapSizes){
        .headers = {[TYPE_STATE] = (uint32_t)(vm_measured.state_block - vm_measured.thread_block),
                    [TYPE_TABLE] = TABLE_SIZE,
                    [TYPE_STRING] = STRING_BYTES + 1,
                    [TYPE_FUNCTION] = CLOSURE_UPVALUES,
                    [TYPE_C_FUNCTION] = CLOSURE_UPVALUES,
                    [TYPE_UPVALUE] = UPVALUE_SIZE,
                    [TYPE_USERDATA] = USERDATA_PLAIN_SIZE,
                    [TYPE_THREAD] = (uint32_t)vm_measured.thread_block,
                    [TYPE_PROTO] = PROTO_SIZE},
        .array_slot = ARRAY_SLOT_SIZE,
        .hash_slot = NODE_SIZE,
        .array_extra = ARRAY_EXTRA,
        .hash_extra = HASH_EXTRA,
        .hash_extra_from = HASH_EXTRA_FROM,
    };
}

/* Lua's own count, which lua_gc does not give inside a finalizer. */
uint64_t vm_heap_bytes(const lua_State *L);

/* Where a thread would lie in an allocated block, or NULL. Other objects start their blocks. */
static inline const void *vm_thread_in_block(const void *block, size_t size) {
    return size == vm_measured.thread_block ? field_at(block, vm_measured.thread_offset) : NULL;
}

static inline const void *vm_block_of(const void *object, ObjectType type) {
    return field_at(object, type == TYPE_THREAD ? -vm_measured.thread_offset : 0);
}

/* A new state's first two allocations have these sizes: the state's block, then its stack. */
static inline size_t vm_state_block_size(void) {
    return vm_measured.state_block;
}

static inline size_t vm_first_stack_size(void) {
    return vm_measured.first_stack;
}

static inline lua_State *vm_state_in_block(void *block) {
    return field_at(block, vm_measured.main_offset);
}

static inline const void *vm_block_of_state(const lua_State *thread) {
    return field_at(vm_main_thread(thread), -vm_measured.main_offset);
}
