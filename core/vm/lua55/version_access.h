/* How to read Lua 5.5. lua53's files say what each function is for. */
#pragma once

#include "core/vm/lua54/collector_state.h"
#include "core/vm/lua54/functions.h"
#include "core/vm/lua54/values.h"
#include "core/vm/lua55/string_objects.h"

static inline size_t vm_array_size(const void *table) {
    return (uint32_t)read_int(table, TABLE_ARRAY_SIZE);
}

/* The table points into the middle of its array: values run down from there, and tags up. */
static inline Value vm_array_value(const void *table, size_t index) {
    const void *middle = read_pointer(table, TABLE_ARRAY);
    return (Value){read_pointer(middle, ~index * sizeof(void *)),
                   read_byte(middle, ARRAY_EXTRA + index)};
}

static inline bool table_has_nodes(const void *table) {
    return !(read_byte(table, TABLE_FLAGS) & TABLE_HAS_NO_NODES);
}

/* From 5.5.1 on, the loader keeps its closure off the stack, in a table where each object is its
 * own key. */
static inline bool is_loaders_table(Value value) {
    enum { NODES_TRIED = 32 };
    if (vm_type(value) != LUA_TTABLE || !table_has_nodes(value.pointer))
        return false;
    size_t count = (size_t)1 << read_byte(value.pointer, TABLE_LOG_NODES);
    for (size_t i = 1; i <= count && i <= NODES_TRIED; i++) {
        const void *node =
            field_at(read_pointer(value.pointer, TABLE_NODES), (count - i) * NODE_SIZE);
        Value held = vm_value_at(node);
        if (vm_type(held) != LUA_TNIL && vm_type(held) != LUA_TTABLE)
            return held.tag & TAG_COLLECTABLE && held.pointer == read_pointer(node, NODE_KEY);
    }
    return false;
}
