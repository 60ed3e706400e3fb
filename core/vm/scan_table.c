#include "core/vm/scan_table.h"

enum { WEAK_KEYS = 1, WEAK_VALUES = 2 };

/* Equal short strings are one object, unless some are shared between states. */
static bool is_same_string(const void *found, const void *key) {
    return found == key || (VM_SHARES_OBJECTS && span_equal(vm_string(found), vm_string(key)));
}

Value short_string_field(const void *table, const void *key) {
    size_t at = (uint32_t)read_int(key, STRING_HASH) & (vm_node_count(table) - 1);
    for (int step = table_has_nodes(table); step; at += (size_t)step) {
        Value found = vm_node_key(table, at);
        Value value = vm_node_value(table, at);
        if (vm_is_short_string(found) && vm_type(value) != LUA_TNIL &&
            is_same_string(found.pointer, key))
            return value;
        step = read_int(read_pointer(table, TABLE_NODES), at * NODE_SIZE + NODE_NEXT);
    }
    return (Value){0};
}

/* Lua reads a mode as far as its first NUL. */
static bool mode_has(Span mode, char letter) {
    return memchr(mode.bytes, letter, strnlen(mode.bytes, mode.size));
}

void scan_weakness(Scanner *scanner, const void *metatable) {
    const void *key = read_pointer(global_of(scanner->running), GLOBAL_MODE_KEY);
    Span mode = vm_text(short_string_field(metatable, key));
    scanner->last_metatable = metatable;
    scanner->last_weakness =
        (mode_has(mode, 'k') ? WEAK_KEYS : 0) | (mode_has(mode, 'v') ? WEAK_VALUES : 0);
}

/* Lua never removes a string from a weak table. */
static bool can_vanish(Value value) {
    return vm_is_object(value) && vm_type(value) != LUA_TSTRING;
}

static unsigned kind_of_key(Value key, unsigned index_kind) {
    if (vm_is_object(key))
        return vm_type(key) == LUA_TSTRING ? EDGE_FIELD : EDGE_ENTRY;
    if (key.tag == TAG_INTEGER)
        return (uint64_t)vm_integer(key) <= UINT32_MAX ? index_kind : EDGE_INTEGER;
    if (vm_type(key) == LUA_TBOOLEAN)
        return EDGE_BOOLEAN;
    return vm_type(key) == LUA_TNUMBER ? EDGE_FLOAT : EDGE_POINTER;
}

static uintptr_t name_of_key(Value key) {
    if (vm_type(key) == LUA_TBOOLEAN)
        return vm_is_true(key);
    return vm_type(key) == LUA_TNUMBER ? vm_number_bits(key) : (uintptr_t)key.pointer;
}

void scan_entry(Scanner *scanner, const void *table, Value key, Value value, unsigned weakness) {
    bool weak_key = weakness & WEAK_KEYS && can_vanish(key);
    if (vm_is_object(value)) {
        bool is_ref =
            table == vm_registry(scanner->running).pointer && vm_integer(key) > LUA_RIDX_LAST;
        unsigned kind = kind_of_key(key, is_ref ? EDGE_REF : EDGE_INDEX);
        uintptr_t name = name_of_key(key);
        if (weakness & WEAK_VALUES && can_vanish(value))
            kind |= EDGE_WEAK;
        else if (weak_key)
            kind |= EDGE_WEAK | EDGE_WHILE_KEY_LIVES;
        scanner->reference(scanner, kind, value.pointer, name);
    }
    scan_value(scanner, weak_key ? EDGE_KEY | EDGE_WEAK : EDGE_KEY, key, 0);
}
