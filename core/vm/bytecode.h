/* Kinds of instruction. Only core/vm may look at bytecode. */
#pragma once

#include "core/vm/objects.h"

static inline bool writes_register_a(Operation op) {
    return op < OP_SET_UPVALUE;
}

/* These two are for a key that may be a string. */
static inline bool is_fetch(Operation op) {
    return op >= OP_GET_UPVALUE_FIELD && op <= OP_GET_METHOD;
}

static inline bool is_store(Operation op) {
    return op >= OP_SET_UPVALUE_FIELD && op <= OP_SET_BY_REGISTER;
}

static inline bool reads_table(Operation op) {
    return is_fetch(op) || op == OP_GET_ELEMENT;
}

static inline bool writes_table(Operation op) {
    return is_store(op) || op == OP_SET_ELEMENT;
}

/* A program counter points past its instruction. Returns -1 if it is not in this code. */
static inline int instruction_before(const Proto *proto, uintptr_t counter) {
    uintptr_t offset = counter - read_word(proto, PROTO_CODE);
    if (offset % sizeof(uint32_t) || offset / sizeof(uint32_t) > (size_t)code_size(proto))
        return -1;
    return offset ? (int)(offset / sizeof(uint32_t)) - 1 : 0;
}
