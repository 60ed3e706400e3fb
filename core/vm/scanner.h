/* What a scan of the heap reports to, and the steps that the scans of all types share. */
#pragma once

#include "core/vm/kinds.h"
#include "core/vm/proto.h"

typedef struct Scanner Scanner;

/* `name` is an object's address, a number or a key's bits, as `kind` says; or 0. */
typedef void (*ReferenceHandler)(Scanner *scanner, unsigned kind, const void *target,
                                 uintptr_t name);

struct Scanner {
    ReferenceHandler reference;

    /* If set, hears of each entry of a table whose key or value is a long string. */
    void (*long_string_entry)(Scanner *scanner, const void *table, Value key, Value value);

    const lua_State *running;
    const void *asked_about; /* the running function's references to this are left out */

    /* For the kinds that lie in a call frame. */
    const Proto *frame_proto; /* NULL in C */
    bool frame_is_passing;    /* on the main thread, above its first Lua function */

    /* A closure had no upvalues yet, so the compiler may be running, with buffers that no object
     * owns. */
    bool saw_unfinished_chunk;

    const void *last_metatable;
    unsigned last_weakness;
};

typedef struct {
    ObjectType type;
    bool dead; /* awaits the sweep, so what it points to may be gone */
    uint64_t bytes;
    Storage storage;
    uint64_t external; /* the bytes of an external string, which Lua does not count */
} Measure;

static inline bool vm_is_long_string(Value value) {
    return vm_type(value) == LUA_TSTRING && !vm_is_short_string(value);
}

static inline void scan_value(Scanner *scanner, unsigned kind, Value value, uintptr_t name) {
    if (vm_is_object(value))
        scanner->reference(scanner, kind, value.pointer, name);
}

static inline void scan_pointer(Scanner *scanner, unsigned kind, const void *object) {
    if (object)
        scanner->reference(scanner, kind, object, 0);
}
