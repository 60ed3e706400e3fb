/* Instructions, line numbers and call frames in Lua 5.4 and 5.5. */
#pragma once

#include "core/vm/layout/common.h"

enum { ARITHMETIC_OPERATIONS = 1 << OP_ARITHMETIC | 1 << OP_ARITHMETIC_EVENT };

static inline Instruction instruction_at(const Proto *proto, int pc) {
    uint32_t word = code_word(proto, pc);
    Operation op = vm_operations[opcode_of(word)];
    bool k = word >> K_SHIFT & 1;
    bool has_short_b = op == OP_NEW_TABLE || op == OP_SET_LIST;
    return (Instruction){
        .op = op,
        .opcode = opcode_of(word),
        .a = (uint8_t)(word >> A_SHIFT),
        .b = (uint8_t)(word >> B_SHIFT) & (has_short_b ? (1 << TABLE_B_BITS) - 1 : UINT8_MAX),
        .c = (uint8_t)(word >> C_SHIFT),
        .bx = (int)(word >> BX_SHIFT),
        .jump = (int)(word >> AX_SHIFT) - JUMP_BIAS,
        .key_in_register = op == OP_GET_BY_REGISTER || op == OP_SET_BY_REGISTER ||
                           (op == OP_GET_METHOD && !k && !METHOD_KEY_IS_ALWAYS_CONSTANT),
        .value_is_constant = k};
}

/* A large number has its upper bits in the next instruction. */
static inline size_t table_operand(const Proto *proto, int pc) {
    uint32_t word = code_word(proto, pc);
    size_t upper = word >> K_SHIFT & 1 ? code_word(proto, pc + 1) >> AX_SHIFT : 0;
    return (upper << (32 - B_SHIFT - TABLE_B_BITS)) + (word >> (B_SHIFT + TABLE_B_BITS));
}

static inline TableShape table_shape(const Proto *proto, int pc) {
    unsigned log_plus_one = code_word(proto, pc) >> B_SHIFT & ((1 << TABLE_B_BITS) - 1);
    return (TableShape){table_operand(proto, pc), (size_t)1 << log_plus_one % 64 >> 1};
}

/* Lines are differences, from the last anchor at or before `pc`. Anchors are not evenly spaced. */
static inline int proto_line(const Proto *proto, int pc) {
    const void *anchors = read_pointer(proto, PROTO_LINE_ANCHORS);
    size_t low = 0;
    size_t high = (size_t)read_int(proto, PROTO_LINE_ANCHOR_COUNT);
    int at = -1;
    int line = read_int(proto, PROTO_FIRST_LINE);
    while (low < high) {
        size_t middle = (low + high) / 2;
        const void *anchor = field_at(anchors, middle * LINE_ANCHOR_SIZE);
        if (read_int(anchor, LINE_ANCHOR_PC) > pc) {
            high = middle;
        } else {
            at = read_int(anchor, LINE_ANCHOR_PC);
            line = read_int(anchor, LINE_ANCHOR_LINE);
            low = middle + 1;
        }
    }
    const void *differences = read_pointer(proto, PROTO_LINES);
    while (at < pc)
        line += (int8_t)read_byte(differences, (size_t)++at);
    return line;
}

/* A chunk that was loaded in place keeps both in the host's own buffer. */
static inline CodeSize proto_code_size(const Proto *proto) {
    if (read_byte(proto, PROTO_FLAGS) & PROTO_IS_FIXED)
        return (CodeSize){0};
    return (CodeSize){(size_t)code_size(proto) * sizeof(uint32_t),
                      (size_t)read_int(proto, PROTO_LINE_COUNT) +
                          (size_t)read_int(proto, PROTO_LINE_ANCHOR_COUNT) * LINE_ANCHOR_SIZE};
}

static inline bool flags_say_c(unsigned flags) {
    return flags & CALL_IS_C;
}

static inline const void *call_function(const lua_State *thread, const void *call) {
    (void)thread;
    return read_pointer(call, CALL_FUNCTION);
}

/* A vararg function copies itself above its arguments, with its first instruction. */
static inline FrameSlots call_slots(const void *call, const Proto *proto, const char *function) {
    bool has_moved = read_byte(proto, PROTO_FLAGS) & PROTO_HIDES_VARARGS;
    size_t below = has_moved ? (size_t)read_int(call, CALL_VARARG_COUNT) +
                                   read_byte(proto, PROTO_PARAMETERS) + 1
                             : 0;
    return (FrameSlots){field_at(function, -below * VALUE_SIZE), function,
                        field_at(function, VALUE_SIZE)};
}

static inline bool call_runs_finalizer(const lua_State *thread, const void *call) {
    (void)thread;
    return call_flags(call) & CALL_IN_FINALIZER;
}

static inline bool protects_while_suspended(const void *thread) {
    (void)thread;
    return false;
}

static inline bool has_vararg_table(const Proto *proto) {
    return read_byte(proto, PROTO_FLAGS) & PROTO_HAS_VARARG_TABLE;
}
