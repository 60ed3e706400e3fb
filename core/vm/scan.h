/* Shared by the files that scan objects. */
#pragma once

#include "core/vm/heap.h"

static inline void scan_value(Scanner *scanner, unsigned kind, Value value, uintptr_t name) {
    if (value.tag & TAG_COLLECTABLE)
        scanner->reference(scanner, kind, value.pointer, name);
}

static inline void scan_pointer(Scanner *scanner, unsigned kind, const void *object) {
    if (object)
        scanner->reference(scanner, kind, object, 0);
}

void scan_thread(Scanner *scanner, const lua_State *thread, Measure *measure);
