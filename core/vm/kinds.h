/* The kinds of objects and references in a Lua heap. Their numbers are written to files, so add
 * only at the end. Needs no Lua headers. */
#pragma once

#include <stdint.h>

typedef enum {
    TYPE_STATE, /* the global state, from which everything is reached */
    TYPE_TABLE,
    TYPE_STRING,
    TYPE_FUNCTION,
    TYPE_C_FUNCTION,
    TYPE_UPVALUE,
    TYPE_USERDATA,
    TYPE_THREAD,
    TYPE_PROTO,
    TYPE_COUNT,
} ObjectType;

/* The comments say what names a reference of that kind. */
typedef enum {
    EDGE_FIELD,   /* the key, a string */
    EDGE_INDEX,   /* the key, which fits 32 bits */
    EDGE_INTEGER, /* the key's bits, as for the next three */
    EDGE_FLOAT,
    EDGE_BOOLEAN,
    EDGE_POINTER,
    EDGE_ENTRY, /* the key, an object */
    EDGE_REF,   /* a luaL_ref */
    EDGE_KEY,
    EDGE_EPHEMERON, /* the weak table; this leads from the key to the value */
    EDGE_METATABLE,
    EDGE_UPVALUE,   /* the variable's name, if known; this leads to the upvalue object */
    EDGE_VALUE,     /* from an upvalue object to what it holds */
    EDGE_C_UPVALUE, /* a position, as for the next two */
    EDGE_USER_VALUE,
    EDGE_CONSTANT,
    EDGE_PROTOTYPE,
    EDGE_DEBUG_INFO,
    EDGE_LOCAL, /* the variable's name, and like the next three the frame's function */
    EDGE_VARARG,
    EDGE_TEMPORARY,
    EDGE_CALL,
    EDGE_OPEN_UPVALUE,
    EDGE_GLOBALS,
    EDGE_REGISTRY,
    EDGE_MAIN_THREAD,
    EDGE_RUNNING_THREAD,
    EDGE_TYPE_METATABLE, /* LUA_TSTRING and so on */
    EDGE_FINALIZING,
    EDGE_FIXED,
    EDGE_OUTSIDE, /* in a snapshot filtered by owner: from an object left out */
    EDGE_KIND_COUNT,

    EDGE_KIND_MASK = 0x3F,
    EDGE_WHILE_KEY_LIVES = 0x40, /* with EDGE_WEAK: an ephemeron, as its table sees it */
    EDGE_WEAK = 0x80,
} EdgeKind;

/* The most bytes of a string that a snapshot can keep. */
enum { MAX_KEPT_TEXT = 1 << 20 };

/* The constant sizes of one build of Lua. */
typedef struct {
    uint32_t headers[TYPE_COUNT];
    uint32_t array_slot;
    uint32_t hash_slot;
    uint32_t array_extra; /* bytes that an array part has besides its slots */
    uint32_t hash_extra;  /* the same for a hash part of at least hash_extra_from slots */
    uint32_t hash_extra_from;
} HeapSizes;

/* The variable parts of an object, in bytes. What they are depends on its type:
 *   state:  string table            table:    array part, hash part
 *   thread: stack, call frames      userdata: payload
 *   proto:  bytecode, constants, debug info */
typedef struct {
    uint64_t sizes[3];
    uint64_t unused[2];
} Storage;

/* From Lua 5.2 on, the word at this offset of a thread is its global state (l_G). In a patched or
 * older Lua it is some other word of the thread. */
enum { VM_GLOBAL_IN_ANY_THREAD = 24 };
