/* Looks through a state for the variables and fields that hold the functions of unsettled entries.
 * The search is breadth-first and bounded, so a large heap costs at most tens of milliseconds.
 * It runs no Lua code, and the state must be at a safe point. */
#pragma once

#include "core/runtime/code/code.h"

/* A table, function, userdata or thread that the search has reached, and the names that it has. */
typedef struct {
    Value value;
    uint32_t part_of; /* for `__index` and the like, the table whose names apply */
    Span module;
    Span class_name; /* the name that its own fields or lheap.name give it */
    Span variable;
    bool variable_is_key; /* `variable` is a key outside _G, so it may be the program's data */
    bool is_class;
    bool has_definitions; /* several functions, each with code of its own */
    const char *role;     /* " (get)" for a table of getters, and so on; or NULL */
} Holder;

/* A function in a variable or a field. `key` is empty if that has no name. */
typedef struct {
    FunctionId id;
    Value function;
    uint32_t table; /* NO_ID for a variable */
    Span key;
} Sighting;

typedef struct {
    Code *code;
    VEC(Holder) holders;
    Map holder_ids;
    VEC(Sighting) sightings;
    VEC(const Proto *) protos;
    Map proto_ids;
    size_t slots_read;
    Map field_names; /* by hash: the keys that the code spells out */
    bool has_field_names;
} NameSearch;

/* Takes a zeroed search with its `code`. Also passes live parents' definitions to the entries. */
void name_search_run(NameSearch *search, const lua_State *running);

/* Whether a key is spelled out as a field in some code that the search has reached. */
bool name_search_code_uses(NameSearch *search, Span key);

void name_search_free(NameSearch *search);

static inline bool is_tidier(Span a, Span b) {
    return !b.size || a.size < b.size || (a.size == b.size && span_compare(a, b) < 0);
}

/* Player, but not M, _M or player. */
static inline bool looks_like_a_class(Span name) {
    return name.size > 2 && name.bytes[0] >= 'A' && name.bytes[0] <= 'Z' && name.bytes[1] != '.' &&
           name.bytes[1] != ':';
}
