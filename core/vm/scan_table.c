#include "core/vm/scan_table.h"

#include "core/vm/scan.h"

enum { WEAK_KEYS = 1, WEAK_VALUES = 2 };

static Value short_string_field(const void *table, const void *key) {
    size_t mask = ((size_t)1 << read_byte(table, TABLE_LOG_NODES)) - 1;
    size_t at = (uint32_t)read_int(key, STRING_HASH) & mask;
    for (int step = 1; step; at += (size_t)step) {
        Value found = vm_node_key(table, at);
        if (found.tag == (TAG_SHORT_STRING | TAG_COLLECTABLE) && found.pointer == key)
            return vm_node_value(table, at);
        step = read_int(read_pointer(table, TABLE_NODES), at * NODE_SIZE + NODE_NEXT);
    }
    return (Value){0};
}

void scan_weakness(Scanner *scanner, const void *metatable) {
    const void *key = read_pointer(event_name(global_of(scanner->running), EVENT_MODE), 0);
    const char *mode = vm_text(short_string_field(metatable, key)).bytes;
    scanner->last_metatable = metatable;
    scanner->last_weakness =
        (strchr(mode, 'k') ? WEAK_KEYS : 0) | (strchr(mode, 'v') ? WEAK_VALUES : 0);
}

/* Strings are values, and never leave a weak table. */
static bool can_vanish(Value value) {
    return value.tag & TAG_COLLECTABLE && vm_type(value) != LUA_TSTRING;
}

static unsigned kind_of_key(Value key, unsigned index_kind) {
    if (key.tag & TAG_COLLECTABLE)
        return vm_type(key) == LUA_TSTRING ? EDGE_FIELD : EDGE_ENTRY;
    if (key.tag == TAG_INTEGER)
        return (uintptr_t)key.pointer <= UINT32_MAX ? index_kind : EDGE_INTEGER;
    if (vm_type(key) == LUA_TBOOLEAN)
        return EDGE_BOOLEAN;
    return vm_type(key) == LUA_TNUMBER ? EDGE_FLOAT : EDGE_POINTER;
}

void scan_entry(Scanner *scanner, const void *table, Value key, Value value, unsigned weakness) {
    bool weak_key = weakness & WEAK_KEYS && can_vanish(key);
    if (value.tag & TAG_COLLECTABLE) {
        bool is_ref = table == vm_registry(scanner->running).pointer &&
                      (uintptr_t)key.pointer > LUA_RIDX_LAST;
        unsigned kind = kind_of_key(key, is_ref ? EDGE_REF : EDGE_INDEX);
        uintptr_t name = kind == EDGE_BOOLEAN ? key.tag == TAG_TRUE : (uintptr_t)key.pointer;
        if (weakness & WEAK_VALUES && can_vanish(value))
            kind |= EDGE_WEAK;
        else if (weak_key)
            kind |= EDGE_WEAK | EDGE_WHILE_KEY_LIVES;
        scanner->reference(scanner, kind, value.pointer, name);
    }
    scan_value(scanner, weak_key ? EDGE_KEY | EDGE_WEAK : EDGE_KEY, key, 0);
}
