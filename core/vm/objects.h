/* Raw, read-only views of Lua's values. No metamethod runs and nothing is allocated. */
#pragma once

#include "version_access.h"

/* Empty for NULL. */
static inline Span vm_string(const void *string) {
    return string ? string_text(string) : span_of("");
}

static inline bool vm_is_short_string(Value value) {
    return value.tag == (TAG_SHORT_STRING | TAG_COLLECTABLE);
}

static inline Span vm_short_string(const void *string) {
    return read_span(field_at(string, STRING_BYTES), read_byte(string, STRING_SHORT_LENGTH));
}

static inline bool vm_is_object(Value value) {
    return value.tag & TAG_COLLECTABLE;
}

/* Whether the value is an object whose own header agrees with it. A freed one's rarely does. */
static inline bool vm_is_intact_object(Value value) {
    return vm_is_object(value) &&
           read_byte(value.pointer, OBJECT_TAG) == (value.tag & ~TAG_COLLECTABLE);
}

static inline bool vm_is_integer(Value value) {
    return value.tag == TAG_INTEGER;
}

/* The key of an array's element, counted from 0. */
static inline Value vm_key_of_element(size_t index) {
    return (Value){(const void *)(index + 1), TAG_INTEGER};
}

/* Takes an integer. */
static inline int64_t vm_integer(Value value) {
    return (lua_Integer)(intptr_t)value.pointer;
}

/* Takes a number: an integer widened to 64 bits, or the bits of a float as a double. */
static inline uint64_t vm_number_bits(Value value) {
    if (value.tag == TAG_INTEGER)
        return (uint64_t)vm_integer(value);
    lua_Number number;
    memcpy(&number, &value.pointer, sizeof number);
    uint64_t bits;
    memcpy(&bits, &(double){number}, sizeof bits);
    return bits;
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
    return (Value){table, (uint8_t)(table ? TAG_TABLE | TAG_COLLECTABLE : LUA_TNIL)};
}

static inline Value vm_metatable_value(const void *object) {
    return vm_table_value(vm_metatable(object));
}

static inline size_t vm_node_count(const void *table) {
    return table_has_nodes(table) ? (size_t)1 << read_byte(table, TABLE_LOG_NODES) % 32 : 0;
}

static inline size_t array_bytes(size_t slots) {
    return slots ? slots * ARRAY_SLOT_SIZE + ARRAY_EXTRA : 0;
}

static inline size_t hash_bytes(size_t nodes) {
    return nodes * NODE_SIZE + ((ptrdiff_t)nodes >= HASH_EXTRA_FROM ? HASH_EXTRA : 0);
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
Value vm_field_named(Value table, Span key);

static inline Value vm_field(Value table, const char *key) {
    return vm_field_named(table, span_of(key));
}

static inline Value vm_registry(const lua_State *thread) {
    return vm_value_at(field_at(global_of(thread), GLOBAL_REGISTRY));
}

static inline Value vm_globals(Value registry) {
    return vm_array_size(registry.pointer) >= LUA_RIDX_GLOBALS
               ? vm_array_value(registry.pointer, LUA_RIDX_GLOBALS - 1)
               : (Value){0};
}

/* The main thread lies at a fixed offset from the global state, so only `thread` itself is read. */
static inline lua_State *vm_main_thread(const lua_State *thread) {
    return (lua_State *)(read_doubtful(thread, THREAD_GLOBAL) +
                         (uintptr_t)vm_measured.main_from_global);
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

#define VM_SHARES_OBJECTS (AGE_SHARED != 0)

/* Whether it belongs to no one state. Such an object is never freed, and must not be written to. */
static inline bool vm_is_shared(const void *object) {
    return VM_SHARES_OBJECTS && (read_byte(object, OBJECT_MARKS) & MARKS_AGE) == AGE_SHARED;
}

/* A prototype, closure or thread can carry a mark that Lua ignores. One made later at the same
 * address is unmarked, which is how we notice a collection without watching the allocator. A mark
 * set from a signal handler may be lost again. A shared object counts as marked. */
#ifdef VM_OUTSIDE
bool vm_is_marked(const void *object);
void vm_mark(const void *object);
#else
static inline bool vm_is_marked(const void *object) {
    return read_byte(object, OBJECT_MARKS) & MARKS_SPARE || vm_is_shared(object);
}

/* For an object that may have been freed, in memory that is still mapped. */
static inline bool vm_is_marked_doubtful(const void *object) {
    return read_doubtful_byte(object, OBJECT_MARKS) & MARKS_SPARE;
}

static inline void vm_mark(const void *object) {
    *(uint8_t *)field_at(object, OBJECT_MARKS) |= MARKS_SPARE;
}
#endif

/* A prototype's address, as a map key. A shared prototype cannot be marked, so its key adds 1 to
 * differ from that of an ordinary one that had the same address before. */
static inline uintptr_t vm_proto_key(const Proto *proto) {
    return (uintptr_t)proto + vm_is_shared(proto);
}

static inline bool vm_marks_say_dead(const lua_State *L, unsigned marks) {
    return marks & (read_byte(global_of(L), GLOBAL_WHITE) ^ (unsigned)MARKS_WHITES);
}

/* Whether the collector has found it dead, and has yet to free it. */
static inline bool vm_is_dead(const lua_State *L, const void *object) {
    return vm_marks_say_dead(L, read_byte(object, OBJECT_MARKS)) && !vm_is_shared(object);
}
