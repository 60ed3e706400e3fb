/* Lua 5.4's instructions. Only core/vm may use these numbers. */
#pragma once

#include "core/vm/objects.h"

typedef enum {
    OP_MOVE = 0,
    OP_LOADI = 1,
    OP_LOADK = 3,
    OP_LOADNIL = 8,
    OP_GETUPVAL = 9,
    OP_SETUPVAL = 10,
    OP_GETTABUP = 11,
    OP_GETTABLE = 12,
    OP_GETFIELD = 14,
    OP_SETTABUP = 15,
    OP_SETTABLE = 16,
    OP_SETFIELD = 18,
    OP_NEWTABLE = 19,
    OP_SELF = 20,
    OP_ADDI = 21,
    OP_SHR = 45,
    OP_MMBIN = 46,
    OP_MMBINK = 48,
    OP_CLOSE = 54,
    OP_JMP = 56,
    OP_EQ = 57,
    OP_GEI = 65,
    OP_TEST = 66,
    OP_CALL = 68,
    OP_TAILCALL = 69,
    OP_TFORCALL = 76,
    OP_SETLIST = 78,
    OP_CLOSURE = 79,
    OP_EXTRAARG = 82,
} Opcode;

typedef struct {
    Opcode op;
    int a;
    int b;
    int c;
    bool k; /* c is a constant, not a register */
    int bx;
    int ax;
    int jump;
} Instruction;

static inline int code_size(const Proto *proto) {
    return read_int(proto, PROTO_CODE_COUNT);
}

static inline Instruction instruction_at(const Proto *proto, int pc) {
    uint32_t word = ((const uint32_t *)read_pointer(proto, PROTO_CODE))[pc];
    return (Instruction){.op = word & 0x7F,
                         .a = (int)(word >> 7 & 0xFF),
                         .k = word >> 15 & 1,
                         .b = (int)(word >> 16 & 0xFF),
                         .c = (int)(word >> 24),
                         .bx = (int)(word >> 15),
                         .ax = (int)(word >> 7),
                         .jump = (int)(word >> 7) - 0xFFFFFF};
}

static inline bool writes_register_a(Opcode op) {
    return op != OP_SETUPVAL && (op < OP_SETTABUP || op > OP_SETFIELD) &&
           (op < OP_MMBIN || op > OP_MMBINK) && (op < OP_CLOSE || op > OP_TEST) &&
           op != OP_SETLIST && op != OP_EXTRAARG;
}
