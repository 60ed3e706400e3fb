#include "core/vm/fingerprint.h"

#include "core/base/hash.h"
#include "core/vm/bytecode.h"

static uint64_t hash_place(const Proto *proto) {
    ShortString scratch = {0};
    Span name = vm_proto_chunk_name(proto);
    uint64_t hash =
        hash_span(0, vm_chunk_name_is_path(name) ? name : vm_proto_source(proto, &scratch));
    hash = hash_word(hash, (uint32_t)vm_proto_first_line(proto));
    return hash_word(hash, (uint32_t)vm_proto_last_line(proto));
}

/* The compiler picks among an operation's instructions by the size and type of a constant, and may
 * load it first. Returns one number for all of them, or 0 for an instruction that does not count.
 */
static unsigned operation_of(Instruction instruction) {
    enum { BY_OPCODE = 64, BY_EVENT = BY_OPCODE + MOST_OPCODES };
    Operation op = instruction.op;
    if (op == OP_LOAD_VALUE || op == OP_LOAD_CONSTANT || op == OP_ARITHMETIC || op == OP_EXTRA)
        return 0;
    if (op == OP_ARITHMETIC_EVENT)
        return BY_EVENT + (unsigned)instruction.c;
    if (op == OP_GET_BY_REGISTER || op == OP_GET_ELEMENT)
        return OP_GET_FIELD;
    if (op == OP_SET_BY_REGISTER || op == OP_SET_ELEMENT)
        return OP_SET_FIELD;
    return op == OP_COMPUTE || op == OP_CALL ? BY_OPCODE + instruction.opcode : op;
}

/* For each register, `paths` holds a hash of the names that its value was fetched by, as in
 * `string.format`. Returns the hash for the function that the instruction calls, or 0. */
static uint32_t follow_callee(const Proto *proto, Instruction instruction, uint32_t *paths) {
    Operation op = instruction.op;
    Value key = is_fetch(op) && !instruction.key_in_register
                    ? vm_proto_constant(proto, (size_t)instruction.c)
                    : (Value){0};
    bool is_named = vm_type(key) == LUA_TSTRING;
    uint32_t callee = op == OP_CALL ? paths[instruction.a] : 0;
    uint32_t path = op == OP_MOVE || (op == OP_GET_FIELD && is_named) ? paths[instruction.b] : 0;
    if (is_named)
        path = (uint32_t)hash_span(path, vm_text(key));
    if (writes_register_a(op))
        paths[instruction.a] = path;
    return callee;
}

uint64_t vm_proto_shape(const Proto *proto) {
    uint64_t hash = hash_place(proto);
    uint32_t paths[UINT8_MAX + 1] = {0};
    for (int pc = 0; pc < code_size(proto); pc++) {
        Instruction instruction = instruction_at(proto, pc);
        unsigned operation = operation_of(instruction);
        uint32_t callee = follow_callee(proto, instruction, paths);
        hash = operation ? hash * 131 + operation + callee : hash;
    }
    return hash_word(hash, read_byte(proto, PROTO_PARAMETERS));
}

uint64_t vm_proto_fingerprint(const Proto *proto) {
    Span code =
        read_span(read_pointer(proto, PROTO_CODE), (size_t)code_size(proto) * sizeof(uint32_t));
    uint64_t hash = hash_word(hash_span(hash_place(proto), code), vm_proto_chunk_name(proto).size);
    for (size_t i = 0; i < (size_t)read_int(proto, PROTO_CONSTANT_COUNT); i++) {
        Value constant = vm_proto_constant(proto, i);
        uint64_t number = vm_type(constant) == LUA_TNUMBER ? vm_number_bits(constant) : 0;
        hash = hash_span(hash_word(hash, number), vm_text(constant));
    }
    return hash;
}

uint64_t vm_proto_parameters(const Proto *proto) {
    uint64_t hash = 0;
    for (int reg = 0; reg < read_byte(proto, PROTO_PARAMETERS); reg++)
        hash = hash_span(hash, vm_local_name(proto, reg, 1));
    return hash;
}
