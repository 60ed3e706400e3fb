/* Works out what a request to the allocator is for. Runs inside the allocator, before the request
 * is passed on: no Lua API. */
#pragma once

#include "core/base/block_type.h"
#include "core/vm/program_counter.h"
#include "core/vm/threads.h"

typedef struct {
    const Chain *chain;
    const lua_State *thread; /* the running one, else the main one */
    const void *block;
    size_t old_size;
    size_t size;
    const uintptr_t *c_stack; /* begins with the callee-saved registers */
} Allocation;

typedef struct {
    BlockType type;
    int constructor; /* the instruction, if it is the top frame's table constructor; else -1 */
} BlockOrigin;

BlockOrigin vm_block_origin(const Allocation *allocation, CounterHints *hints);

/* Whether a block that is being freed may be a prototype or a closure that has been marked. */
static inline bool vm_may_be_known_code(const void *block, size_t size) {
    if (size < CLOSURE_UPVALUES || !vm_is_marked(block))
        return false;
    int tag = read_byte(block, OBJECT_TAG);
    return tag == TAG_PROTO || tag == TAG_C_CLOSURE || tag == TAG_LUA_CLOSURE;
}
