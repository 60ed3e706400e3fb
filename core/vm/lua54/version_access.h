/* How to read Lua 5.4. lua53's files say what each function is for. */
#pragma once

#include "core/vm/lua53/string_objects.h"
#include "core/vm/lua54/collector_state.h"
#include "core/vm/lua54/functions.h"
#include "core/vm/lua54/values.h"

/* Taking the length may leave a hint in place of the size, which is then the next power of two. */
static inline size_t vm_array_size(const void *table) {
    uint32_t limit = (uint32_t)read_int(table, TABLE_ARRAY_SIZE);
    if (limit < 2 || !(read_byte(table, TABLE_FLAGS) & TABLE_SIZE_IS_A_HINT))
        return limit;
    return (size_t)1 << (32 - __builtin_clz(limit - 1));
}

static inline Value vm_array_value(const void *table, size_t index) {
    return vm_value_at(field_at(read_pointer(table, TABLE_ARRAY), index * VALUE_SIZE));
}

static inline bool table_has_nodes(const void *table) {
    return read_pointer(table, TABLE_LAST_FREE);
}

static inline bool is_loaders_table(Value value) {
    (void)value;
    return false;
}
