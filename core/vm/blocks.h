/* Works out what a request to the allocator is for. Runs inside the allocator, before the request
 * is passed on: no Lua API. */
#pragma once

#include "core/base/block_type.h"
#include "core/vm/program_counter.h"
#include "core/vm/threads.h"

typedef struct {
    const Chain *chain;
    const lua_State *thread; /* the running one, else the main one */
    void *block;
    size_t old_size;
    size_t size;
    const uintptr_t *c_stack; /* begins with the callee-saved registers */
} Allocation;

typedef struct {
    BlockType type;
    int constructor; /* the instruction, if it is the top frame's table constructor; else -1 */
} BlockOrigin;

/* The parts that a constructor asks for straight after its table, and so from the same stack. The
 * sizes are in bytes, and 0 for a part that it does not want, or has got. */
typedef struct {
    size_t array;
    size_t hash;
    const void *call; /* the constructor's frame */
} ExpectedParts;

BlockOrigin vm_origin_of_table(const Allocation *allocation, CounterHints *hints,
                               ExpectedParts *expected);

/* For a block that is no object. */
BlockOrigin vm_origin_of_part(const Allocation *allocation, CounterHints *hints);

/* For a new object, Lua passes the allocator its type in place of the old size. */
static inline BlockType vm_type_of_object(size_t type) {
    static const BlockType PUBLIC_TYPES[] = {[LUA_TSTRING] = BLOCK_STRING,
                                             [LUA_TTABLE] = BLOCK_TABLE,
                                             [LUA_TFUNCTION] = BLOCK_FUNCTION,
                                             [LUA_TUSERDATA] = BLOCK_USERDATA,
                                             [LUA_TTHREAD] = BLOCK_THREAD};
    if (type <= LUA_TTHREAD)
        return PUBLIC_TYPES[type];
    if (type == (size_t)TAG_UPVALUE)
        return BLOCK_UPVALUE;
    return type == (size_t)TAG_PROTO ? BLOCK_PROTO : BLOCK_OTHER;
}

/* Sets `expected` if the block is a constructor's table. */
static inline BlockOrigin vm_block_origin(const Allocation *allocation, CounterHints *hints,
                                          ExpectedParts *expected) {
    BlockType type = allocation->block ? BLOCK_OTHER : vm_type_of_object(allocation->old_size);
    if (type == BLOCK_TABLE)
        return vm_origin_of_table(allocation, hints, expected);
    return type == BLOCK_OTHER ? vm_origin_of_part(allocation, hints) : (BlockOrigin){type, -1};
}

static inline void vm_expect_no_parts(ExpectedParts *expected) {
    expected->array = expected->hash = 0;
}

/* If the request is for one of those parts, crosses that off and returns true. A part may never
 * come, since a wrapper above ours can refuse it. So the frame must still be the constructor's. */
static inline bool vm_take_expected_part(ExpectedParts *expected, const Allocation *allocation) {
    size_t *part = allocation->size == expected->array ? &expected->array : &expected->hash;
    if (allocation->size != *part || allocation->block || allocation->old_size ||
        top_call(allocation->thread) != expected->call)
        return false;
    *part = 0;
    return true;
}

static inline bool vm_is_tag_of_code(int tag) {
    return tag == TAG_PROTO || tag == TAG_C_CLOSURE || tag == TAG_LUA_CLOSURE;
}

/* Whether a block that is being freed may be a prototype or a closure that has been marked. */
static inline bool vm_may_be_known_code(const void *block, size_t size) {
    return size >= CLOSURE_UPVALUES && vm_is_marked(block) &&
           vm_is_tag_of_code(read_byte(block, OBJECT_TAG));
}

/* Whether such a closure, or the prototype with that vm_proto_key, is sure to have been freed. */
bool vm_known_code_is_gone(uintptr_t key, Probe (*probe)(const void *, uint32_t));
