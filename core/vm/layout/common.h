/* The types that every version's folder gives its answers in, and the few things that all versions
 * keep alike. */
#pragma once

#include "core/vm/layout/lua_api.h"
#include "core/vm/layout/memory.h"

/* In bytes, as a new thread gets it. */
enum { VM_SMALLEST_STACK = 2 * LUA_MINSTACK * 16 };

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

static inline const void *global_of(const lua_State *thread) {
    return read_pointer(thread, THREAD_GLOBAL);
}

static inline const void *top_call(const lua_State *thread) {
    return read_pointer(thread, THREAD_CALL);
}

/* Stands below a thread's first frame, and runs no function. */
static inline const void *base_call(const lua_State *thread) {
    return field_at(thread, THREAD_BASE_CALL);
}

static inline unsigned call_flags(const void *call) {
    return CALL_FLAGS_SIZE == sizeof(uint16_t) ? read_short(call, CALL_FLAGS)
                                               : (unsigned)read_int(call, CALL_FLAGS);
}

/* A string's bytes in Lua's own count, and those that it keeps alive outside that count. */
typedef struct {
    size_t counted;
    size_t external;
} StringSize;

/* A prototype's bytes for instructions and for line numbers. */
typedef struct {
    size_t code;
    size_t lines;
} CodeSize;

/* The varargs lie from just after `first` up to `varargs_end`. */
typedef struct {
    const char *first;
    const char *varargs_end;
    const char *registers;
} FrameSlots;

typedef struct {
    Operation op;
    unsigned opcode;
    int a;
    int b;
    int c;
    int bx;
    int jump;
    bool key_in_register;   /* of a fetch or a store; otherwise it is a constant */
    bool value_is_constant; /* of a store */
} Instruction;

/* How many slots a table constructor asks for. */
typedef struct {
    size_t array;
    size_t hash;
} TableShape;

static inline int code_size(const Proto *proto) {
    return read_int(proto, PROTO_CODE_COUNT);
}

static inline uint32_t code_word(const Proto *proto, int pc) {
    return (uint32_t)read_int(read_pointer(proto, PROTO_CODE), (size_t)pc * sizeof(uint32_t));
}

static inline unsigned opcode_of(uint32_t word) {
    return word & ((1U << OPCODE_BITS) - 1) & (MOST_OPCODES - 1);
}
