/* Function prototypes. Everything here is safe in a signal handler, given a live prototype. A `pc`
 * is the index of an instruction. */
#pragma once

#include "core/base/short_string.h"
#include "core/vm/objects.h"

/* The chunk name as Lua holds it, with its '@' or '='; empty in stripped code. */
static inline Span vm_proto_chunk_name(const Proto *proto) {
    return vm_string(read_pointer(proto, PROTO_SOURCE));
}

static inline bool vm_proto_is_stripped(const Proto *proto) {
    return !read_int(proto, PROTO_LINE_COUNT);
}

/* Whether a chunk name without '@' or '=' is a path that the host gave, rather than the code. */
bool vm_chunk_name_is_path(Span name);

/* The chunk name as people know it: a path, a given name, or [string "..."], built in `scratch`. */
Span vm_proto_source(const Proto *proto, ShortString *scratch);

/* 0 for a main chunk. */
static inline int vm_proto_first_line(const Proto *proto) {
    return read_int(proto, PROTO_FIRST_LINE);
}

static inline int vm_proto_last_line(const Proto *proto) {
    return read_int(proto, PROTO_LAST_LINE);
}

/* 0 in stripped code. */
static inline int vm_proto_line(const Proto *proto, int pc) {
    return pc < read_int(proto, PROTO_LINE_COUNT) ? proto_line(proto, pc) : 0;
}

static inline size_t vm_proto_child_count(const Proto *proto) {
    return (size_t)read_int(proto, PROTO_CHILD_COUNT);
}

static inline const Proto *vm_proto_child(const Proto *proto, size_t index) {
    return read_pointer(read_pointer(proto, PROTO_CHILDREN), index * sizeof(void *));
}

static inline Value vm_proto_constant(const Proto *proto, size_t index) {
    return vm_value_at(field_at(read_pointer(proto, PROTO_CONSTANTS), index * VALUE_SIZE));
}

/* A variable, and the instructions that it is alive for. Its name is a string object. */
typedef struct {
    const void *name;
    int first_pc;
    int end_pc;
} Local;

static inline int proto_local_count(const Proto *proto) {
    return read_int(proto, PROTO_LOCAL_COUNT);
}

/* They are in the order in which they begin. */
static inline Local proto_local(const Proto *proto, int index) {
    const void *local = field_at(read_pointer(proto, PROTO_LOCALS), (size_t)index * LOCAL_SIZE);
    return (Local){read_pointer(local, LOCAL_NAME), read_int(local, LOCAL_FIRST_PC),
                   read_int(local, LOCAL_END_PC)};
}

static inline size_t proto_upvalue_count(const Proto *proto) {
    return (size_t)read_int(proto, PROTO_UPVALUE_COUNT);
}

static inline const void *proto_upvalue_name(const Proto *proto, size_t index) {
    return read_pointer(read_pointer(proto, PROTO_UPVALUES),
                        index * UPVALUE_INFO_SIZE + UPVALUE_INFO_NAME);
}

/* These names are empty where the code is stripped, or the register is a temporary. */
Span vm_upvalue_name(const Proto *proto, size_t index);
Span vm_local_name(const Proto *proto, int reg, int pc);

/* Whether the first parameter is `self`. */
bool vm_proto_is_method(const Proto *proto);
