/* Scans a table. Most of a heap is tables, so the usual entries are handled inline. */
#pragma once

#include "core/vm/scanner.h"

/* table[key], by the key's hash. */
Value short_string_field(const void *table, const void *key);

/* Sets the scanner's last metatable and its weakness. */
void scan_weakness(Scanner *scanner, const void *metatable);

/* Any entry of a table, reported to the scanner's own handler. */
void scan_entry(Scanner *scanner, const void *table, Value key, Value value, unsigned weakness);

/* `usual` gets strong references of the kinds EDGE_METATABLE, EDGE_INDEX, EDGE_FIELD and EDGE_KEY.
 */
__attribute__((always_inline)) static inline Measure
vm_scan_table(Scanner *scanner, const void *table, ReferenceHandler usual) {
    size_t slots = vm_array_size(table);
    size_t nodes = vm_node_count(table);
    Measure measure = {TYPE_TABLE, vm_is_dead(scanner->running, table),
                       TABLE_SIZE + array_bytes(slots) + hash_bytes(nodes),
                       .storage.sizes = {slots * ARRAY_SLOT_SIZE, nodes * NODE_SIZE}};
    if (measure.dead)
        return measure;
    const void *metatable = read_pointer(table, TABLE_METATABLE);
    if (metatable && metatable != scanner->last_metatable)
        scan_weakness(scanner, metatable);
    if (metatable)
        usual(scanner, EDGE_METATABLE, metatable, 0);
    unsigned weakness = metatable ? scanner->last_weakness : 0;
    bool plain = !weakness && table != vm_registry(scanner->running).pointer;
    for (size_t i = 0; i < slots; i++) {
        Value value = vm_array_value(table, i);
        if (!vm_is_object(value))
            measure.storage.unused[0] += vm_type(value) == LUA_TNIL ? ARRAY_SLOT_SIZE : 0;
        else if (plain)
            usual(scanner, EDGE_INDEX, value.pointer, i + 1);
        else
            scan_entry(scanner, table, vm_key_of_element(i), value, weakness);
    }
    for (size_t i = 0; i < nodes; i++) {
        Value key = vm_node_key(table, i);
        Value value = vm_node_value(table, i);
        if (vm_type(value) == LUA_TNIL) {
            measure.storage.unused[1] += NODE_SIZE;
            continue;
        }
        if ((vm_is_long_string(key) || vm_is_long_string(value)) && scanner->long_string_entry)
            scanner->long_string_entry(scanner, table, key, value);
        if (plain && vm_type(key) == LUA_TSTRING) {
            if (vm_is_object(value))
                usual(scanner, EDGE_FIELD, value.pointer, (uintptr_t)key.pointer);
            usual(scanner, EDGE_KEY, key.pointer, 0);
        } else {
            scan_entry(scanner, table, key, value, weakness);
        }
    }
    return measure;
}
