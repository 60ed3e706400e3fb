/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code.h"

#include "core/os/symbols.h"
#include "core/os/unwind_rule.h"
#include "core/vm/definition.h"
#include "core/vm/vm.h"

#include <errno.h>

enum { MOST_CALL_SITES = 8, MOST_FRAMES_SEARCHED = 1000 };

static FunctionId add_entry(Code *code, CodeEntry entry, Span name, Span source) {
    entry.name = pool_intern(&code->strings, name);
    entry.source = pool_intern(&code->strings, source);
    if (entry.name == NO_ID || entry.source == NO_ID || code->entries.count == MAX_CODE_ENTRIES ||
        !VEC_PUSH(&code->entries, entry))
        return NO_ID;
    return (FunctionId)code->entries.count - 1;
}

Status code_init(Code *code) {
    *code = (Code){.entries.any.source = MEMORY_PAGES};
    pool_use_pages(&code->strings);
    map_use_pages(&code->by_address);
    map_use_pages(&code->by_identity);
    CodeEntry entry = {.kind = FUNCTION_VM, .rank = NAME_FIXED, .settled = true};
    if (add_entry(code, entry, span_of("(garbage collector)"), span_of("")) != CODE_COLLECTOR ||
        add_entry(code, entry, span_of("(truncated)"), span_of("")) != CODE_TRUNCATED ||
        add_entry(code, entry, span_of(PROGRAM_NAME), span_of("")) != CODE_PROGRAM)
        return ENOMEM;
    return STATUS_OK;
}

void code_free(Code *code) {
    VEC_FREE(&code->entries);
    pool_free(&code->strings);
    map_free(&code->by_address);
    map_free(&code->by_identity);
}

void code_rename(Code *code, FunctionId id, Span name, NameRank rank) {
    StringId interned = name.size ? pool_intern(&code->strings, name) : NO_ID;
    if (interned != NO_ID) {
        code->entries.items[id].name = interned;
        code->entries.items[id].rank = rank;
    }
}

static void name_by_call_site(const Frame *frame, FrameWalk callers, Label *name) {
    Frame caller;
    if (frame->tail_called || !vm_next_frame(&callers, &caller))
        return;
    if (caller.in_finalizer)
        label_add(name, span_of("__gc"));
    else if (caller.in_hook)
        label_add(name, span_of("(debug hook)"));
    else if (caller.proto)
        vm_call_name(caller.proto, caller.pc, name);
}

/* The parent may be collected soon, but now it is often on the stack. */
static void name_by_definition(const Proto *proto, const Interrupt *interrupt, const Chain *chain,
                               Label *name) {
    int budget = MOST_FRAMES_SEARCHED;
    for (size_t i = chain->count; i-- > 0;) {
        FrameWalk walk = vm_walk_interrupted(chain->threads[i], interrupt);
        for (Frame frame; budget > 0 && vm_next_frame(&walk, &frame); budget--) {
            if (frame.proto && vm_nested_definition_name(frame.proto, proto, name))
                return;
        }
    }
}

static NameRank first_name(const Frame *frame, const FrameWalk *callers, const Chain *chain,
                           Label *name) {
    if (vm_proto_first_line(frame->proto) == 0) {
        label_add(name, span_of("(main chunk)"));
        return NAME_FIXED;
    }
    name_by_definition(frame->proto, callers->interrupt, chain, name);
    if (name->size)
        return NAME_DEFINITION;
    name_by_call_site(frame, *callers, name);
    return name->size ? NAME_CALL_SITE : NAME_NONE;
}

/* A reloaded chunk finds its old entries. The name is part of the identity, because two functions
 * can differ in nothing else. */
static FunctionId add_proto(Code *code, const Frame *frame, const FrameWalk *callers,
                            const Chain *chain) {
    const Proto *proto = frame->proto;
    Label name = {0};
    CodeEntry entry = {.kind = FUNCTION_LUA,
                       .line = (uint32_t)vm_proto_first_line(proto),
                       .fingerprint = vm_proto_fingerprint(proto),
                       .rank = first_name(frame, callers, chain, &name)};
    entry.settled = entry.rank == NAME_FIXED;
    uint64_t identity = hash_span(entry.fingerprint, label_span(&name));
    FunctionId id = map_get(&code->by_identity, identity);
    if (id == NO_ID) {
        Label scratch = {0};
        id = add_entry(code, entry, label_span(&name), vm_proto_source(proto, &scratch));
    }
    if (id == NO_ID || !map_put(&code->by_identity, identity, id) ||
        !map_put(&code->by_address, (uintptr_t)proto, id))
        return NO_ID;
    vm_proto_mark(proto);
    return id;
}

static FunctionId add_c_function(Code *code, const void *function, bool hosts_main) {
    const char *name = vm_builtin_name(function);
    CodeEntry entry = {.kind = FUNCTION_C,
                       .fingerprint = (uintptr_t)function,
                       .rank = name ? NAME_FIXED : NAME_NONE,
                       .settled = name != NULL,
                       .hosts_main = hosts_main};
    FunctionId id = add_entry(code, entry, span_of(name ? name : ""), span_of("[C]"));
    return id != NO_ID && map_put(&code->by_address, (uintptr_t)function, id) ? id : NO_ID;
}

static bool called_by_host(FrameWalk callers) {
    Frame caller;
    return callers.thread == vm_main_thread(callers.thread) && !vm_next_frame(&callers, &caller);
}

FunctionId code_enter(Code *code, const Frame *frame, const FrameWalk *callers,
                      const Chain *chain) {
    FunctionId id = code_find(code, frame->proto, frame->c_function);
    if (id == NO_ID) {
        id = frame->proto ? add_proto(code, frame, callers, chain)
                          : add_c_function(code, frame->c_function, called_by_host(*callers));
    }
    CodeEntry *entry = id == NO_ID ? NULL : &code->entries.items[id];
    if (entry && !entry->rank && !entry->settled && entry->call_sites_tried < MOST_CALL_SITES) {
        Label name = {0};
        entry->call_sites_tried++;
        name_by_call_site(frame, *callers, &name);
        code_rename(code, id, label_span(&name), NAME_CALL_SITE);
    }
    return id;
}

/* lua, lua5.4 or liblua5.4-c++.so.0, if it is where the API is. */
static bool is_all_lua(const NativeModule *module, Span file_name) {
    size_t stem = span_starts_with(file_name, span_of("lib")) ? strlen("liblua") : strlen("lua");
    return (uintptr_t)lua_ident - module->start < module->end - module->start &&
           file_name.size >= stem &&
           memcmp(file_name.bytes + stem - strlen("lua"), "lua", strlen("lua")) == 0 &&
           strchr("5.-", file_name.bytes[stem]);
}

FunctionId code_enter_native(Code *code, uintptr_t function) {
    NativeModule module = {.path = "?"};
    native_module_at(function, &module);
    uint64_t identity = hash_word(hash_word(module.end, (uintptr_t)module.unwind_index), function);
    FunctionId id = map_get(&code->by_identity, identity);
    if (id != NO_ID)
        return id;
    Span file_name = symbol_file_name(module.path);
    CodeEntry entry = {.kind = FUNCTION_NATIVE,
                       .fingerprint = function,
                       .offset = (uint32_t)(function - module.start),
                       .settled = true,
                       .in_interpreter = is_all_lua(&module, file_name)};
    id = add_entry(code, entry, span_of(""), file_name);
    return id != NO_ID && map_put(&code->by_identity, identity, id) ? id : NO_ID;
}

Status code_hide(Code *code, lua_CFunction function) {
    FunctionId id = code_find(code, NULL, (const void *)function);
    if (id == NO_ID)
        id = add_c_function(code, (const void *)function, false);
    if (id == NO_ID)
        return ENOMEM;
    code->entries.items[id].hidden = true;
    code->entries.items[id].settled = true;
    return STATUS_OK;
}
