#include "core/runtime/code/native_names.h"

#include "core/os/symbols.h"
#include "core/vm/builtins.h"

/* A native entry's `twin` is its offset in its module, which tells apart static functions that have
 * the same name. */
static bool settle_name(Code *code, FunctionId id) {
    CodeEntry *entry = &code->entries.items[id];
    if (entry->rank == NAME_FIXED)
        return true;
    Span file_name = code_text(code, entry->source);
    Symbol symbol = symbol_is_in(entry->shape, file_name)
                        ? symbol_at(entry->shape)
                        : symbol_by_offset(file_name, entry->twin);
    if (symbol.name)
        code_rename(code, id, span_of(symbol.name), NAME_FIXED);
    entry->twin = symbol.is_copy ? 0 : entry->twin;
    free(symbol.name);
    return entry->rank == NAME_FIXED;
}

/* Matches Lua's own symbols, such as lua_pcallk, luaL_checkstack and luaV_execute, but not a host's
 * function such as lua_spawn_enemy. */
static bool is_interpreters_name(Span name) {
    static const char *const VERBS[] = {"call",  "pcall",  "resume", "yield", "get",    "set",
                                        "raw",   "push",   "to",     "new",   "create", "check",
                                        "close", "reset",  "load",   "dump",  "gc",     "error",
                                        "next",  "concat", "len",    "arith", "compare"};
    if (name.size < strlen("lua_gc") || !span_starts_with(name, span_of("lua")))
        return false;
    if (name.bytes[3] != '_')
        return name.bytes[3] >= 'A' && name.bytes[3] <= 'Z' && name.bytes[4] == '_';
    Span rest = {name.bytes + strlen("lua_"), name.size - strlen("lua_")};
    for (size_t i = 0; i < COUNT_OF(VERBS) && !memchr(rest.bytes, '_', rest.size); i++) {
        if (span_starts_with(rest, span_of(VERBS[i])))
            return true;
    }
    return false;
}

static bool is_builtin_entry(const CodeEntry *entry) {
    return entry->kind == FUNCTION_C && is_builtin((const void *)entry->shape);
}

bool native_names_hide_interpreter(Code *code, const CallTree *tree, FunctionId *by_node) {
    bool *inside = calloc(tree->nodes.count, sizeof *inside);
    bool done = inside;
    for (NodeId id = 1; done && id < tree->nodes.count; id++) {
        Node node = tree->nodes.items[id];
        if (by_node[id] == NO_ID || code->entries.items[node.function].kind != FUNCTION_NATIVE)
            continue;
        const CodeEntry *caller =
            node.parent == ROOT ? NULL
                                : &code->entries.items[tree->nodes.items[node.parent].function];
        inside[id] = inside[node.parent] || (caller && is_builtin_entry(caller));
        done = inside[id] || settle_name(code, node.function);
        inside[id] = inside[id] || is_interpreters_name(code_name(code, node.function));
        by_node[id] = inside[id] ? NO_ID : by_node[id];
    }
    free(inside);
    return done;
}
