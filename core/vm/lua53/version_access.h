/* How to read Lua 5.3. Every version's folder defines the same functions, and this one says what
 * each is for. All are safe in a signal handler. */
#pragma once

#include "core/vm/lua53/functions.h"
#include "core/vm/lua53/string_objects.h"

/* Takes a boolean. */
static inline bool vm_is_true(Value value) {
    return (int)(intptr_t)value.pointer;
}

static inline size_t vm_array_size(const void *table) {
    return (uint32_t)read_int(table, TABLE_ARRAY_SIZE);
}

static inline Value vm_array_value(const void *table, size_t index) {
    return vm_value_at(field_at(read_pointer(table, TABLE_ARRAY), index * VALUE_SIZE));
}

static inline bool table_has_nodes(const void *table) {
    return read_pointer(table, TABLE_NODES) != vm_measured.no_nodes;
}

static inline size_t user_value_count(const void *userdata) {
    (void)userdata;
    return 1;
}

static inline Value user_value(const void *userdata, size_t index) {
    (void)index;
    return (Value){read_pointer(userdata, USERDATA_VALUE), read_byte(userdata, USERDATA_VALUE_TAG)};
}

/* Where the payload begins. */
static inline size_t userdata_header_size(const void *userdata) {
    (void)userdata;
    return USERDATA_PLAIN_SIZE;
}

/* Whether the global state shows the collector at work. Here it never does. */
static inline bool collector_shows_work(const void *global) {
    (void)global;
    return false;
}

/* Whether a value on the stack, other than a closure, shows that a chunk is being loaded. */
static inline bool is_loaders_table(Value value) {
    (void)value;
    return false;
}
