/* One entry for each prototype and each C function that a recording has seen. Entries hold copies
 * of what they need, and neither keep a prototype alive nor mind when it dies.
 *
 * Everything but code_init and code_free is safe in a signal handler and inside the allocator. */
#pragma once

#include "core/profile/profile.h"
#include "core/vm/frames.h"
#include "core/vm/threads.h"

/* Where a name came from. Later ones are better. */
typedef enum {
    NAME_NONE,
    NAME_CALL_SITE,
    NAME_VARIABLE,
    NAME_FIELD,
    NAME_GLOBAL,
    NAME_DEFINITION,
    NAME_EXPORT,     /* a field of some module */
    NAME_OWN_EXPORT, /* a field of the module that defines it */
    NAME_FIXED,
} NameRank;

typedef struct {
    StringId name;
    StringId source;
    uint32_t line;
    FunctionKind kind;
    uint64_t fingerprint; /* of native code, its address */
    uint32_t offset;      /* of a native function, in its module */
    NameRank rank;
    uint8_t call_sites_tried;
    bool settled;        /* the state has been searched for a name, which now stays */
    bool hosts_main;     /* a C function that the host called directly */
    bool in_interpreter; /* a native function in a module that is all Lua's */
    bool hidden;         /* one of our own */
} CodeEntry;

enum { CODE_COLLECTOR, CODE_TRUNCATED, CODE_PROGRAM, MAX_CODE_ENTRIES = 1 << 22 };

typedef struct {
    VEC(CodeEntry) entries; /* by FunctionId */
    Pool strings;
    Map by_address;
    Map by_identity;
} Code;

Status code_init(Code *code);
void code_free(Code *code);

/* The entry of a live prototype or a C function, or NO_ID if it has none. */
static inline FunctionId code_find(const Code *code, const Proto *proto, const void *c_function) {
    if (proto && !vm_proto_marked(proto))
        return NO_ID;
    return map_get(&code->by_address, (uintptr_t)(proto ? (const void *)proto : c_function));
}

/* The entry of a frame in `chain`, which `callers` has just passed. NO_ID for lack of memory. */
FunctionId code_enter(Code *code, const Frame *frame, const FrameWalk *callers, const Chain *chain);

/* The entry of a native frame's function. NO_ID for lack of memory. */
FunctionId code_enter_native(Code *code, uintptr_t function);

/* Keeps a C function out of all stacks. */
Status code_hide(Code *code, lua_CFunction function);

/* Does nothing for lack of memory. */
void code_rename(Code *code, FunctionId id, Span name, NameRank rank);

static inline Span code_name(const Code *code, FunctionId id) {
    return pool_get(&code->strings, code->entries.items[id].name);
}

/* `update`, of `Player:update`. */
static inline Span name_last_part(Span name) {
    return span_after_last(name, ".:");
}
