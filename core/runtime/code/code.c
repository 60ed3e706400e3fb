/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code/code.h"

#include "core/vm/builtins.h"

#include <errno.h>
#include <stdatomic.h>

enum { MOST_HIDDEN = 512 };

static _Atomic(const void *) hidden_functions[MOST_HIDDEN];

/* The place that holds the function, or the free one where it belongs. */
static _Atomic(const void *) *hidden_place(const void *function) {
    size_t at = hash_word(0, (uintptr_t)function) % MOST_HIDDEN;
    for (const void *held; (held = hidden_functions[at]) && held != function;)
        at = (at + 1) % MOST_HIDDEN;
    return &hidden_functions[at];
}

bool code_is_hidden(const void *function) {
    return function && *hidden_place(function) == function;
}

FunctionId code_add(Code *code, CodeEntry entry, Span name, Span source) {
    entry.name = pool_intern(&code->strings, name);
    entry.source = pool_intern(&code->strings, source);
    FunctionId id = (FunctionId)code->entries.count;
    if (entry.name == NO_ID || entry.source == NO_ID || id == MAX_CODE_ENTRIES ||
        !VEC_PUSH(&code->entries, entry))
        return NO_ID;
    return !entry.identity || map_put(&code->by_identity, entry.identity, id) ? id : NO_ID;
}

FunctionId code_find_or_add(Code *code, CodeEntry entry, Span name, Span source) {
    FunctionId id = map_get(&code->by_identity, entry.identity);
    return id != NO_ID ? id : code_add(code, entry, name, source);
}

FunctionId code_keep_at(Code *code, uint64_t address, FunctionId id) {
    return id != NO_ID && map_put(&code->by_address, address, id) ? id : NO_ID;
}

static FunctionId kept_at(const Code *code, uint64_t address) {
    FunctionId id = map_get(&code->by_address, address);
    return id == STALE_ID ? NO_ID : id;
}

Status code_init(Code *code, MarkLog *mark_log) {
    static const char *const NAMES[FIXED_CODE_ENTRIES] = {
        COLLECTOR_NAME, TRUNCATED_NAME, PROGRAM_NAME, UNKNOWN_NAME, SUSPENDED_NAME};
    *code = (Code){.mark_log = mark_log};
    VecSeed seeds[] = {VEC_SEED(&code->entries, 16),
                       VEC_SEED(&code->origins, 16),
                       VEC_SEED(&code->strings.bytes, 512),
                       VEC_SEED(&code->strings.ends, 32),
                       VEC_SEED(&code->strings.by_hash.slots, 64),
                       VEC_SEED(&code->by_address.slots, 32),
                       VEC_SEED(&code->by_identity.slots, 32),
                       VEC_SEED(&code->own_entries.slots, 8),
                       VEC_SEED(&code->origin_ids.slots, 32),
                       VEC_SEED(&code->namesakes.slots, 8)};
    code->seed = vec_seed(seeds, COUNT_OF(seeds));
    bool done = code->seed && pool_intern(&code->strings, span_of("")) == NO_TEXT;
    CodeEntry entry = {.kind = FUNCTION_VM, .rank = NAME_FIXED, .settled = true};
    for (FunctionId id = 0; done && id < FIXED_CODE_ENTRIES; id++)
        done = code_add(code, entry, span_of(NAMES[id]), span_of("")) == id;
    return done ? STATUS_OK : ENOMEM;
}

void code_free(Code *code) {
    VEC_FREE(&code->entries);
    VEC_FREE(&code->origins);
    pool_free(&code->strings);
    map_free(&code->by_address);
    map_free(&code->by_identity);
    map_free(&code->own_entries);
    map_free(&code->origin_ids);
    map_free(&code->namesakes);
    free(code->seed);
}

void code_rename(Code *code, FunctionId id, Span name, NameRank rank) {
    StringId interned = name.size ? pool_intern(&code->strings, name) : NO_ID;
    if (interned != NO_ID) {
        code->entries.items[id].name = interned;
        code->entries.items[id].rank = (uint8_t)rank;
    }
}

void code_drop_closure_name(CodeEntry *entry) {
    entry->name = entry->defined_as;
    entry->rank = entry->defined_as == NO_TEXT ? NAME_NONE : NAME_DEFINITION;
}

FunctionId code_find_proto(const Code *code, const Proto *proto) {
    return vm_is_marked(proto) ? kept_at(code, vm_proto_key(proto)) : NO_ID;
}

FunctionId code_find(const Code *code, Value function) {
    bool is_closure = vm_is_object(function);
    FunctionId id = !is_closure || vm_is_marked(function.pointer)
                        ? kept_at(code, (uintptr_t)function.pointer)
                        : NO_ID;
    if (id != NO_ID || !is_closure)
        return id;
    const void *shared = vm_function_code(function);
    if (vm_is_lua_closure(function))
        return code_find_proto(code, shared);
    return is_builtin(shared) || code_is_hidden(shared) ? kept_at(code, (uintptr_t)shared) : NO_ID;
}

bool code_knows_c_function(const Code *code, const void *address) {
    FunctionId id = kept_at(code, (uintptr_t)address);
    return id != NO_ID ? code->entries.items[id].shape == (uintptr_t)address
                       : is_builtin(address) || code_is_hidden(address) ||
                             map_get(&code->own_entries, (uintptr_t)address) != NO_ID;
}

void code_hide(Code *code, const void *function) {
    const void *none = NULL;
    while (!code_is_hidden(function) &&
           !atomic_compare_exchange_strong(hidden_place(function), &none, function))
        none = NULL;
    FunctionId id = kept_at(code, (uintptr_t)function);
    if (id != NO_ID) {
        code->entries.items[id].hidden = true;
        code->entries.items[id].settled = true;
        code->entries.items[id].rank = NAME_FIXED;
    }
}
