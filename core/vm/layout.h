/* Where Lua 5.4 keeps things on x86-64. Only core/vm may use these numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Byte offsets and sizes that all releases share. */
enum {
    OBJECT_NEXT = 0,
    OBJECT_TAG = 8,
    OBJECT_MARKS = 9,

    VALUE_TAG = 8,
    VALUE_SIZE = 16,

    STRING_SHORT_LENGTH = 11,
    STRING_HASH = 12,
    STRING_LONG_LENGTH = 16,
    STRING_BYTES = 24,

    TABLE_LOG_NODES = 11,
    TABLE_ARRAY_LIMIT = 12,
    TABLE_ARRAY = 16,
    TABLE_NODES = 24,
    TABLE_LAST_FREE = 32,
    TABLE_METATABLE = 40,
    TABLE_SIZE = 56,
    NODE_KEY_TAG = 9,
    NODE_NEXT = 12,
    NODE_KEY = 16,
    NODE_SIZE = 24,

    USERDATA_VALUE_COUNT = 10,
    USERDATA_LENGTH = 16,
    USERDATA_METATABLE = 24,
    USERDATA_PLAIN_SIZE = 32, /* without user values */
    USERDATA_VALUES = 40,

    CLOSURE_UPVALUE_COUNT = 10,
    CLOSURE_CODE = 24, /* a prototype or a C function */
    CLOSURE_UPVALUES = 32,
    UPVALUE_POINTER = 16,
    UPVALUE_NEXT_OPEN = 24,
    UPVALUE_SIZE = 40,

    PROTO_PARAMETERS = 10,
    PROTO_IS_VARARG = 11,
    PROTO_UPVALUE_COUNT = 16,
    PROTO_CONSTANT_COUNT = 20,
    PROTO_CODE_COUNT = 24,
    PROTO_LINE_DELTA_COUNT = 28,
    PROTO_CHILD_COUNT = 32,
    PROTO_LOCAL_COUNT = 36,
    PROTO_LINE_ANCHOR_COUNT = 40,
    PROTO_FIRST_LINE = 44,
    PROTO_LAST_LINE = 48,
    PROTO_CONSTANTS = 56,
    PROTO_CODE = 64,
    PROTO_CHILDREN = 72,
    PROTO_UPVALUES = 80,
    PROTO_LINE_DELTAS = 88,
    PROTO_LINE_ANCHORS = 96,
    PROTO_LOCALS = 104,
    PROTO_SOURCE = 112,
    PROTO_SIZE = 128,
    VARIABLE_NAME = 0, /* of a local or an upvalue */
    VARIABLE_FIRST_PC = 8,
    VARIABLE_END_PC = 12,
    VARIABLE_SIZE = 16,
    LINE_ANCHOR_PC = 0,
    LINE_ANCHOR_LINE = 4,
    LINE_ANCHOR_SIZE = 8,

    CALL_FUNCTION = 0,
    CALL_PREVIOUS = 16,
    CALL_NEXT = 24,
    CALL_SAVED_PC = 32,
    CALL_VARARG_COUNT = 44,
    CALL_FLAGS = 62,
    CALL_SIZE = 64,

    THREAD_HOOKS_ALLOWED = 11,
    THREAD_TOP = 16,
    THREAD_GLOBAL = 24,
    THREAD_CALL = 32,
    THREAD_UPVALUES_AFTER_STACK = 8,
    STACK_SPARE_SLOTS = 5,
    VM_SMALLEST_STACK = 40 * VALUE_SIZE,

    GLOBAL_BYTES = 16,
    GLOBAL_DEBT = 24,
    GLOBAL_LAST_BAD_COLLECTION = 40,
    GLOBAL_STRINGS = 48,
    GLOBAL_STRING_COUNT = 56,
    GLOBAL_STRING_SLOTS = 60,
    GLOBAL_REGISTRY = 64,
    GLOBAL_WHITE = 100,
    GLOBAL_PHASE = 101,
    GLOBAL_GENERATIONAL = 102,
    GLOBAL_IN_STEP = 103,    /* from 5.4.3 */
    GLOBAL_STOP_FLAGS = 106, /* from 5.4.4 */
    GLOBAL_OBJECTS = 112,
    GLOBAL_SWEEP_POSITION = 120,
    GLOBAL_FINALIZABLE = 128,
    GLOBAL_FINALIZING = 176,
    GLOBAL_FIXED = 184,
    GLOBAL_SURVIVORS = 192,
    GLOBAL_MESSAGE_AFTER_MAIN = 8,
    GLOBAL_EVENTS_AFTER_MAIN = 16, /* the metamethods' names, then the basic types' metatables */
};

enum { EVENT_GC = 2, EVENT_MODE = 3, EVENT_COUNT = 25 };

/* An object's header holds its tag; a value that points to one adds TAG_COLLECTABLE. */
enum {
    TAG_TYPE_MASK = 15,
    TAG_COLLECTABLE = 64,
    TAG_TRUE = 17,
    TAG_INTEGER = 3,
    TAG_SHORT_STRING = 4,
    TAG_LONG_STRING = 20,
    TAG_TABLE = 5,
    TAG_LUA_CLOSURE = 6,
    TAG_LIGHT_FUNCTION = 22,
    TAG_C_CLOSURE = 38,
    TAG_USERDATA = 7,
    TAG_THREAD = 8,
    TAG_UPVALUE = 9,
    TAG_PROTO = 10,
};

enum {
    MARKS_AGE = 0x07,
    MARKS_WHITES = 0x18,
    MARKS_COLOUR = 0x38,
    MARKS_SPARE = 0x80, /* clear in a new object, and never touched by a release build */
    CALL_IS_C = 2,
    STOP_CLOSING = 4,
    TABLE_LIMIT_IS_A_HINT = 0x80,
};

enum {
    PHASE_MARK = 0,
    PHASE_ATOMIC = 2,
    PHASE_SWEEP = 3,
    PHASE_FINALIZE = 7,
    PHASE_PAUSE = 8,
};

/* What differs between releases. */
typedef struct {
    size_t thread_size;
    size_t thread_stack_end;
    size_t thread_stack;
    size_t thread_error_jump;
    size_t thread_base_call;
    size_t thread_hook;
    size_t thread_hook_mask;
    size_t global_size;
    size_t global_main_thread;
    size_t table_hint_flags; /* the byte that holds TABLE_LIMIT_IS_A_HINT */
    unsigned call_in_hook;
    unsigned call_is_tail;
    unsigned call_in_finalizer; /* set on the frame that the collector interrupted */

    /* Measured, since hosts change LUA_EXTRASPACE. */
    size_t thread_offset;
    size_t thread_block;
    size_t first_stack;
} Layout;

/* Set by vm_open. */
#pragma GCC visibility push(hidden)
extern Layout vm_layout;
extern int vm_release; /* 4 for Lua 5.4.4 */
#pragma GCC visibility pop

/* memcpy keeps these free of aliasing trouble, and compiles to one load. */
#define DEFINE_READER(name, Type)                                                                  \
    static inline Type name(const void *base, size_t offset) {                                     \
        Type value;                                                                                \
        memcpy(&value, (const char *)base + offset, sizeof value);                                 \
        return value;                                                                              \
    }
DEFINE_READER(read_pointer, void *)
DEFINE_READER(read_word, uintptr_t)
DEFINE_READER(read_int, int32_t)
DEFINE_READER(read_short, uint16_t)
DEFINE_READER(read_byte, uint8_t)

/* For memory that is mapped, but may have been freed. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
read_doubtful(const void *base, size_t offset) {
    return *(const volatile uintptr_t *)((const char *)base + offset);
}

static inline void *field_at(const void *base, size_t offset) {
    return (char *)base + offset;
}
