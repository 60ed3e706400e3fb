/* An entry for each function that a recording has seen: a prototype, a C function, or a closure
 * that needs one of its own. Entries hold copies of what they need, so they do not keep a function
 * alive, and stay valid once it is collected.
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
    NAME_SPELLED_OUT, /* by an assignment in the source text, or by a call of a class's method */
    NAME_FIELD,
    NAME_GLOBAL,
    NAME_DEFINITION,
    NAME_EXPORT,     /* a field of some module */
    NAME_OWN_EXPORT, /* a field of the module that defines it */
    NAME_FIXED,
    NAME_GIVEN,
} NameRank;

/* Replaces an outdated id in a Map, which unlike removing it is safe during a walk over the map. */
#define STALE_ID (NO_ID - 1)

/* The first string, which is empty. */
enum { NO_TEXT = 0 };

typedef struct {
    StringId name;
    StringId source;
    StringId defined_as; /* the name that is true of all its closures */
    StringId table_key;  /* its table's name, to tell it from functions of the same name */
    uint32_t line;
    uint32_t last_line;
    uint32_t parameters;    /* a hash, for finding it in the source text */
    FunctionId property_of; /* for a property, the entry of the metamethod; else 0 */

    uint64_t identity; /* a hash that finds this entry if the function is reloaded */

    /* Entries with the same name, place and `shape` become one function of a profile, unless their
     * `twin` values differ. The shape is a hash of the bytecode, or the address of C or native
     * code. */
    uint64_t shape;
    uint64_t twin;

    /* These two are only compared, never read through. */
    const void *closure;         /* the last one that ran */
    const void *receivers_class; /* the metatable of the userdata that it was a method of */

    uint8_t kind; /* a FunctionKind */
    uint8_t rank; /* a NameRank */
    uint8_t call_sites_tried;
    uint8_t closures_singled_out;
    bool many_closures : 1;  /* more than one has run */
    bool many_names : 1;     /* its closures have different names, so none is used */
    bool parent_known : 1;   /* `defined_as` is from the bytecode that defines it */
    bool computed_key : 1;   /* its source text stores it under a key that may be data */
    bool may_have_twin : 1;  /* a different function may look exactly the same */
    bool from_file : 1;      /* `source` is a path */
    bool writes : 1;         /* a property that is being set */
    bool settled : 1;        /* the state has been searched for a name, which now stays */
    bool hosts_main : 1;     /* a C function that the host called directly */
    bool in_interpreter : 1; /* a native function in a module that is all Lua's */
    bool hidden : 1;         /* one of our own */
} CodeEntry;

enum {
    CODE_COLLECTOR,
    CODE_TRUNCATED,
    CODE_PROGRAM,
    CODE_UNKNOWN,
    CODE_SUSPENDED,
    FIXED_CODE_ENTRIES
};
enum { MAX_CODE_ENTRIES = 1 << 22 };

/* What a prototype's parent says of it, kept for when it first runs. */
typedef struct {
    StringId name;
    StringId table_key;
    uint32_t ordinal;
    bool is_known;
    bool children_known;
} Origin;

/* The objects most recently marked with vm_mark. All copies of this library in a state share the
 * mark bit and this log, which lives in the state's memory, so its layout must not change. */
typedef struct {
    uint64_t count;
    uintptr_t latest[64];
} MarkLog;

typedef struct {
    VEC(CodeEntry) entries; /* by FunctionId */
    Pool strings;
    Map by_address;
    Map by_identity;
    Map own_entries; /* by group of look-alike functions: how many have their own entry */

    VEC(Origin) origins;
    Map origin_ids; /* by prototype */
    Map namesakes;  /* by source and name: where it is defined, or SEVERAL_PLACES */

    void *seed;
    MarkLog *mark_log;
    uint64_t marks_seen;
    size_t size_after_pruning;
    uint64_t generation; /* changes when a closure that has run may now get another entry */
} Code;

Status code_init(Code *code, MarkLog *mark_log);
void code_free(Code *code);

/* The entry of a live prototype, or of a live function; NO_ID if it has none. */
FunctionId code_find_proto(const Code *code, const Proto *proto);
FunctionId code_find(const Code *code, Value function);

/* Whether an address, which may be any number, is known to be that of a C function for Lua. */
bool code_knows_c_function(const Code *code, const void *address);

/* These three give NO_ID for lack of memory. The second first looks for the entry's identity. */
FunctionId code_add(Code *code, CodeEntry entry, Span name, Span source);
FunctionId code_find_or_add(Code *code, CodeEntry entry, Span name, Span source);
FunctionId code_keep_at(Code *code, uint64_t address, FunctionId id);

/* Keeps a C function out of all stacks, in every state. */
void code_hide(Code *code, const void *function);
bool code_is_hidden(const void *function);

/* Does nothing for lack of memory. */
void code_rename(Code *code, FunctionId id, Span name, NameRank rank);

/* Takes away a name that is true of only some of the entry's closures. */
void code_drop_closure_name(CodeEntry *entry);

/* The host's nameless entry point, such as the lua command's, is just the program. */
static inline bool code_is_hosts_entry(const CodeEntry *entry) {
    return entry->hosts_main && entry->rank == NAME_NONE;
}

static inline Span code_text(const Code *code, StringId id) {
    return pool_get(&code->strings, id);
}

static inline Span code_name(const Code *code, FunctionId id) {
    return code_text(code, code->entries.items[id].name);
}

/* `update`, of `Player:update`. */
static inline Span name_last_part(Span name) {
    return span_after_last(name, ".:");
}
