/* Instructions, line numbers and call frames in Lua 5.3. */
#pragma once

#include "core/vm/layout/common.h"

/* A bit for each Operation that arithmetic compiles to. */
enum { ARITHMETIC_OPERATIONS = 1 << OP_COMPUTE };

static inline Instruction instruction_at(const Proto *proto, int pc) {
    uint32_t word = code_word(proto, pc);
    uint32_t b = word >> B_SHIFT;
    uint32_t c = word >> C_SHIFT;
    Operation op = vm_operations[opcode_of(word)];
    bool stores = op == OP_SET_FIELD || op == OP_SET_UPVALUE_FIELD;
    return (Instruction){.op = op,
                         .opcode = opcode_of(word),
                         .a = (uint8_t)(word >> A_SHIFT),
                         .b = (uint8_t)b,
                         .c = (uint8_t)c,
                         .bx = (int)(word >> BX_SHIFT),
                         .jump = (int)(word >> BX_SHIFT) - JUMP_BIAS,
                         .key_in_register = !((stores ? b : c) & OPERAND_IS_CONSTANT),
                         .value_is_constant = c & OPERAND_IS_CONSTANT};
}

/* How many array slots the OP_NEW_TABLE at `pc` asks for, or an OP_SET_LIST has filled before. Only
 * the search for an unsaved program counter asks, which this version never needs. */
static inline size_t table_operand(const Proto *proto, int pc) {
    (void)proto, (void)pc;
    return 0;
}

/* A size is a small float: five bits of exponent, and three of fraction. */
static inline size_t decode_size(int operand) {
    return operand < 8 ? (size_t)operand : (size_t)(operand % 8 + 8) << (operand / 8 - 1);
}

/* For the OP_NEW_TABLE at `pc`. */
static inline TableShape table_shape(const Proto *proto, int pc) {
    Instruction made = instruction_at(proto, pc);
    size_t keys = decode_size(made.c);
    return (TableShape){decode_size(made.b),
                        keys < 2 ? keys : (size_t)1 << (64 - __builtin_clzll(keys - 1))};
}

/* `pc` has a line. */
static inline int proto_line(const Proto *proto, int pc) {
    return read_int(read_pointer(proto, PROTO_LINES), (size_t)pc * sizeof(int32_t));
}

static inline CodeSize proto_code_size(const Proto *proto) {
    return (CodeSize){(size_t)code_size(proto) * sizeof(uint32_t),
                      (size_t)read_int(proto, PROTO_LINE_COUNT) * sizeof(int32_t)};
}

static inline bool flags_say_c(unsigned flags) {
    return !(flags & CALL_IS_LUA);
}

/* Whether the thread's jump buffer is only that of an API call that protects an allocation. */
static inline bool protects_while_suspended(const void *thread) {
    return read_doubtful_byte(thread, THREAD_STATUS) == LUA_YIELD;
}

/* Whether a call of the function packs its varargs into a table. */
static inline bool has_vararg_table(const Proto *proto) {
    (void)proto;
    return false;
}

/* Where a frame's function lies. A yield moves the top frame's pointer up to the values that it
 * yields. */
static inline const void *call_function(const lua_State *thread, const void *call) {
    if (call == top_call(thread) && read_byte(thread, THREAD_STATUS) == LUA_YIELD)
        return field_at(read_pointer(thread, THREAD_STACK), read_word(call, CALL_YIELDED_FUNCTION));
    return read_pointer(call, CALL_FUNCTION);
}

/* A Lua frame's slots: its first, which holds the function; its varargs; and its registers. */
static inline FrameSlots call_slots(const void *call, const Proto *proto, const char *function) {
    (void)proto;
    const char *registers = read_pointer(call, CALL_REGISTERS);
    return (FrameSlots){function, registers, registers};
}

/* A finalizer is called for no results, by something other than a call or an assignment. */
static inline bool may_call_finalizer(const void *call) {
    if (read_short(read_pointer(call, CALL_NEXT), CALL_RESULT_COUNT) ||
        call_flags(call) & CALL_IN_HOOK)
        return false;
    if (flags_say_c(call_flags(call)))
        return true;
    const void *counter = read_pointer(call, CALL_SAVED_PC);
    Operation op = vm_operations[opcode_of((uint32_t)read_int(counter, -sizeof(uint32_t)))];
    return op == OP_NEW_TABLE || op == OP_CLOSURE || op == OP_COMPUTE;
}

/* Whether the collector has interrupted this frame to run a finalizer. 5.3.3 has no flag for that,
 * but turns hooks and the collector off meanwhile. Then it is the innermost frame that fits.
 * A hook turns hooks off too, so the search ends at its frame. */
static inline bool call_runs_finalizer(const lua_State *thread, const void *call) {
    if (CALL_IN_FINALIZER)
        return call_flags(call) & CALL_IN_FINALIZER;
    if (read_byte(thread, THREAD_HOOKS_ALLOWED) ||
        read_byte(global_of(thread), GLOBAL_COLLECTOR_RUNS) || call == top_call(thread) ||
        !may_call_finalizer(call))
        return false;
    for (const void *inner = top_call(thread); inner != call;
         inner = read_pointer(inner, CALL_PREVIOUS)) {
        if (call_flags(inner) & CALL_IN_HOOK ||
            (inner != top_call(thread) && may_call_finalizer(inner)))
            return false;
    }
    return true;
}
