#include "core/vm/proto.h"

#include "core/os/paths.h"

static bool has_any_of(Span text, const char *characters) {
    return span_after_last(text, characters).size < text.size;
}

/* A guess: source code has an assignment, a call or a keyword, and a path does not. */
bool vm_chunk_name_is_path(Span name) {
    enum { LONGEST_PATH = 4096 };
    bool has_extension = span_without_end(name, ".lua").size < name.size;
    return name.size <= LONGEST_PATH && !has_any_of(name, has_extension ? "\n=\"'" : "\n=(){\"'") &&
           !span_starts_with(name, span_of("return")) && !span_contains(name, span_of(" end"));
}

/* A long path keeps its two ends, which name the owner's folder and the file. */
static void add_path(ShortString *text, Span path) {
    enum { START = 64, END = 80 };
    char kept[START + END + PATH_OVERHEAD];
    short_string_add(text, (Span){kept, abbreviate_path(path, START, END, kept)});
}

Span vm_proto_source(const Proto *proto, ShortString *scratch) {
    enum { LONGEST_EXCERPT = 45 }; /* as in Lua's own messages */
    Span name = vm_proto_chunk_name(proto);
    if (!read_pointer(proto, PROTO_SOURCE))
        return span_of("?");
    if (name.size && (name.bytes[0] == '@' || name.bytes[0] == '='))
        return path_with_slashes((Span){name.bytes + 1, name.size - 1}, scratch);
    short_string_add(scratch, span_of("[string \""));
    if (vm_chunk_name_is_path(name)) {
        add_path(scratch, name);
        short_string_add(scratch, span_of("\"]"));
        return path_with_slashes(short_string_span(scratch), scratch);
    }
    Span excerpt = text_start(name, LONGEST_EXCERPT);
    const char *newline = memchr(excerpt.bytes, '\n', excerpt.size);
    if (newline)
        excerpt.size = (size_t)(newline - excerpt.bytes);
    short_string_add(scratch, excerpt);
    short_string_add(scratch, span_of(newline || name.size >= LONGEST_EXCERPT ? "...\"]" : "\"]"));
    return short_string_span(scratch);
}

Span vm_upvalue_name(const Proto *proto, size_t index) {
    bool exists = index < (size_t)read_int(proto, PROTO_UPVALUE_COUNT);
    return vm_string(exists ? proto_upvalue_name(proto, index) : NULL);
}

Span vm_local_name(const Proto *proto, int reg, int pc) {
    for (int i = 0; i < proto_local_count(proto) && proto_local(proto, i).first_pc <= pc; i++) {
        if (pc < proto_local(proto, i).end_pc && reg-- == 0)
            return vm_string(proto_local(proto, i).name);
    }
    return span_of("");
}

bool vm_proto_is_method(const Proto *proto) {
    return read_byte(proto, PROTO_PARAMETERS) && span_is(vm_local_name(proto, 0, 1), "self");
}
