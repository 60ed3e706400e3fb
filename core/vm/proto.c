#include "core/vm/proto.h"

#include "core/base/hash.h"

Span vm_proto_source(const Proto *proto, Label *scratch) {
    enum { LONGEST_EXCERPT = 45 }; /* as in Lua's own messages */
    Span name = vm_proto_chunk_name(proto);
    if (!read_pointer(proto, PROTO_SOURCE))
        return span_of("?");
    if (name.size && (name.bytes[0] == '@' || name.bytes[0] == '='))
        return (Span){name.bytes + 1, name.size - 1};
    Span excerpt = {name.bytes, name.size < LONGEST_EXCERPT ? name.size : LONGEST_EXCERPT};
    const char *newline = memchr(excerpt.bytes, '\n', excerpt.size);
    if (newline)
        excerpt.size = (size_t)(newline - excerpt.bytes);
    label_add(scratch, span_of("[string \""));
    label_add(scratch, excerpt);
    label_add(scratch, span_of(newline || name.size >= LONGEST_EXCERPT ? "...\"]" : "\"]"));
    return label_span(scratch);
}

int vm_proto_line(const Proto *proto, int pc) {
    if (pc >= read_int(proto, PROTO_LINE_DELTA_COUNT))
        return 0;
    /* The spacing of the anchors varies by release, so search for the last one at or before pc. */
    const void *anchors = read_pointer(proto, PROTO_LINE_ANCHORS);
    size_t low = 0;
    size_t high = (size_t)read_int(proto, PROTO_LINE_ANCHOR_COUNT);
    int at = -1;
    int line = vm_proto_first_line(proto);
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
    const int8_t *deltas = read_pointer(proto, PROTO_LINE_DELTAS);
    while (at < pc)
        line += deltas[++at];
    return line;
}

Span vm_upvalue_name(const Proto *proto, size_t index) {
    if (index >= (size_t)read_int(proto, PROTO_UPVALUE_COUNT))
        return span_of("");
    const void *variable = field_at(read_pointer(proto, PROTO_UPVALUES), index * VARIABLE_SIZE);
    return vm_string(read_pointer(variable, VARIABLE_NAME));
}

Span vm_local_name(const Proto *proto, int reg, int pc) {
    size_t count = (size_t)read_int(proto, PROTO_LOCAL_COUNT);
    for (size_t i = 0; i < count; i++) {
        const void *variable = field_at(read_pointer(proto, PROTO_LOCALS), i * VARIABLE_SIZE);
        if (read_int(variable, VARIABLE_FIRST_PC) > pc)
            break;
        if (pc < read_int(variable, VARIABLE_END_PC) && reg-- == 0)
            return vm_string(read_pointer(variable, VARIABLE_NAME));
    }
    return span_of("");
}

bool vm_proto_is_method(const Proto *proto) {
    return read_byte(proto, PROTO_PARAMETERS) && span_is(vm_local_name(proto, 0, 1), "self");
}

uint64_t vm_proto_fingerprint(const Proto *proto) {
    Span code = {read_pointer(proto, PROTO_CODE),
                 (size_t)read_int(proto, PROTO_CODE_COUNT) * sizeof(uint32_t)};
    uint64_t hash = hash_span(hash_span(0, code), vm_proto_chunk_name(proto));
    hash = hash_word(hash, (uint32_t)read_int(proto, PROTO_FIRST_LINE));
    hash = hash_word(hash, (uint32_t)read_int(proto, PROTO_LAST_LINE));
    for (size_t i = 0; i < (size_t)read_int(proto, PROTO_CONSTANT_COUNT); i++) {
        Value constant = vm_proto_constant(proto, i);
        uintptr_t number = vm_type(constant) == LUA_TNUMBER ? (uintptr_t)constant.pointer : 0;
        hash = hash_span(hash_word(hash, number), vm_text(constant));
    }
    return hash;
}
