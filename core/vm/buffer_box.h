/* Recognizes the requests of a luaL_Buffer. Runs inside the allocator: no Lua API. */
#pragma once

#include "core/vm/frames.h"
#include "core/vm/objects.h"

/* A buffer that outgrows the C stack keeps its block and size in a userdata (lauxlib's UBox), which
 * is one of the top two values whenever it asks for more. `thread` is the running one. */
static inline bool vm_is_buffer_request(const lua_State *thread, const void *block, size_t size) {
    const uintptr_t box[] = {(uintptr_t)block, size};
    if (vm_runs_bytecode(thread) || block == read_pointer(thread, THREAD_STACK))
        return false;
    uintptr_t slot = read_word(thread, THREAD_TOP) - VALUE_SIZE;
    for (int i = 0; i < 2 && slot > read_word(thread, THREAD_STACK); i++, slot -= VALUE_SIZE) {
        Value value = vm_value_at((const void *)slot);
        if (vm_type(value) == LUA_TUSERDATA &&
            read_word(value.pointer, USERDATA_LENGTH) == sizeof box &&
            memcmp(field_at(value.pointer, userdata_header_size(value.pointer)), box, sizeof box) ==
                0)
            return true;
    }
    return false;
}
