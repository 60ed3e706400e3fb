/* Shared by the files that scan objects. */
#pragma once

#include "core/vm/heap.h"

static inline const void *global_of(const lua_State *L) {
    return read_pointer(L, THREAD_GLOBAL);
}

static inline void *event_name(const void *global, size_t event) {
    return field_at(global, vm_layout.global_main_thread + GLOBAL_EVENTS_AFTER_MAIN +
                                event * sizeof(void *));
}

static inline void scan_value(Scanner *scanner, unsigned kind, Value value, uintptr_t name) {
    if (value.tag & TAG_COLLECTABLE)
        scanner->reference(scanner, kind, value.pointer, name);
}

static inline void scan_pointer(Scanner *scanner, unsigned kind, const void *object) {
    if (object)
        scanner->reference(scanner, kind, object, 0);
}

void scan_thread(Scanner *scanner, const lua_State *thread, Measure *measure);
