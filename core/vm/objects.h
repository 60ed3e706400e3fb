/* Raw, read-only views of Lua's values. No metamethod runs and nothing is allocated. */
#pragma once

#include "core/base/span.h"
#include "core/vm/layout.h"
#include "core/vm/lua_api.h"

typedef struct Proto Proto;

typedef struct {
    const void *pointer; /* or the bits of a number */
    uint8_t tag;
} Value;

static inline Value vm_value_at(const void *slot) {
    return (Value){read_pointer(slot, 0), read_byte(slot, VALUE_TAG)};
}

/* LUA_TNIL and so on. */
static inline int vm_type(Value value) {
    return value.tag & TAG_TYPE_MASK;
}

static inline Span vm_string(const void *string) {
    if (!string)
        return span_of("");
    size_t size = read_byte(string, OBJECT_TAG) == TAG_SHORT_STRING
                      ? read_byte(string, STRING_SHORT_LENGTH)
                      : read_word(string, STRING_LONG_LENGTH);
    return (Span){field_at(string, STRING_BYTES), size};
}

/* Empty unless the value is a string. */
static inline Span vm_text(Value value) {
    return vm_string(vm_type(value) == LUA_TSTRING ? value.pointer : NULL);
}

/* Of a table or a full userdata; NULL if it has none. */
static inline const void *vm_metatable(const void *object) {
    bool table = read_byte(object, OBJECT_TAG) == TAG_TABLE;
    return read_pointer(object, table ? TABLE_METATABLE : USERDATA_METATABLE);
}

/* nil for NULL. */
static inline Value vm_table_value(const void *table) {
    return (Value){table, table ? TAG_TABLE | TAG_COLLECTABLE : LUA_TNIL};
}

static inline Value vm_metatable_value(const void *object) {
    return vm_table_value(vm_metatable(object));
}

static inline size_t vm_array_size(const void *table) {
    uint32_t limit = (uint32_t)read_int(table, TABLE_ARRAY_LIMIT);
    if (limit < 2 || !(read_byte(table, vm_layout.table_hint_flags) & TABLE_LIMIT_IS_A_HINT))
        return limit;
    return (size_t)1 << (32 - __builtin_clz(limit - 1));
}

static inline Value vm_array_value(const void *table, size_t index) {
    return vm_value_at(field_at(read_pointer(table, TABLE_ARRAY), index * VALUE_SIZE));
}

static inline size_t vm_node_count(const void *table) {
    return read_pointer(table, TABLE_LAST_FREE) ? (size_t)1 << read_byte(table, TABLE_LOG_NODES)
                                                : 0;
}

static inline Value vm_node_value(const void *table, size_t index) {
    return vm_value_at(field_at(read_pointer(table, TABLE_NODES), index * NODE_SIZE));
}

/* The key of a node whose value is nil may dangle. */
static inline Value vm_node_key(const void *table, size_t index) {
    const void *node = field_at(read_pointer(table, TABLE_NODES), index * NODE_SIZE);
    return (Value){read_pointer(node, NODE_KEY), read_byte(node, NODE_KEY_TAG)};
}

/* table[key], by a linear search; nil if `table` is not a table. */
Value vm_field(Value table, const char *key);

/* The same for a key that is a light userdata. */
Value vm_field_at_pointer(Value table, const void *key);

static inline Value vm_registry(const lua_State *thread) {
    return vm_value_at(field_at(read_pointer(thread, THREAD_GLOBAL), GLOBAL_REGISTRY));
}

static inline Value vm_globals(Value registry) {
    return vm_array_size(registry.pointer) >= LUA_RIDX_GLOBALS
               ? vm_array_value(registry.pointer, LUA_RIDX_GLOBALS - 1)
               : (Value){0};
}

static inline lua_State *vm_main_thread(const lua_State *thread) {
    return read_pointer(read_pointer(thread, THREAD_GLOBAL), vm_layout.global_main_thread);
}

/* The main thread too, but without reading the global state, which lies right behind it. */
static inline lua_State *vm_state_of(const lua_State *thread) {
    return (lua_State *)(read_doubtful(thread, THREAD_GLOBAL) - vm_layout.thread_size);
}

static inline bool vm_is_lua_closure(Value value) {
    return value.tag == (TAG_LUA_CLOSURE | TAG_COLLECTABLE);
}

static inline const Proto *vm_closure_proto(const void *lua_closure) {
    return read_pointer(lua_closure, CLOSURE_CODE);
}

/* The prototype or the C function that a function value runs. */
static inline const void *vm_function_code(Value function) {
    return function.tag == TAG_LIGHT_FUNCTION ? function.pointer
                                              : read_pointer(function.pointer, CLOSURE_CODE);
}

static inline size_t vm_upvalue_count(Value function) {
    return function.tag == TAG_LIGHT_FUNCTION ? 0
                                              : read_byte(function.pointer, CLOSURE_UPVALUE_COUNT);
}

Value vm_upvalue(Value function, size_t index);

/* A prototype or a closure can carry a mark that Lua ignores. One made later at the same address is
 * unmarked, which is how we notice a collection without watching the allocator. A mark set from a
 * signal handler may be lost again. */
static inline bool vm_is_marked(const void *object) {
    return read_byte(object, OBJECT_MARKS) & MARKS_SPARE;
}

static inline void vm_mark(const void *object) {
    *(uint8_t *)field_at(object, OBJECT_MARKS) |= MARKS_SPARE;
}
