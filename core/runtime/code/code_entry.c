/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code/code_entry.h"

#include "core/runtime/code/origins.h"
#include "core/vm/builtins.h"
#include "core/vm/definition.h"
#include "core/vm/fingerprint.h"

#include <errno.h>

enum { MOST_CALL_SITES = 8, MOST_SINGLED_OUT = 64 };

/* Up to this many functions that differ only in address get their own entries. The rest share
 * one. */
enum { MOST_CLOSURES_OF_A_FUNCTION = 4096, MOST_TWINS = 64 };

/* Returns whether it is the call of a method. */
static bool name_by_call_site(const Frame *frame, FrameWalk callers, ShortString *name) {
    Frame caller;
    if (frame->tail_called || !vm_next_frame(&callers, &caller))
        return false;
    if (caller.in_finalizer)
        short_string_add(name, span_of("__gc"));
    else if (caller.in_hook)
        short_string_add(name, span_of("(debug hook)"));
    else if (caller.proto)
        return vm_call_name(caller.proto, caller.pc, name);
    return false;
}

/* Returns a unique identity, until `group` has been given `limit` of them; after that, `shared`. */
static uint64_t own_identity(Code *code, uint64_t shared, uint64_t group, uint32_t limit) {
    uint32_t count = map_get(&code->own_entries, group) + 1;
    return count < limit && map_put(&code->own_entries, group, count)
               ? hash_word(hash_word(shared, count), code->mark_log->count)
               : shared;
}

/* Two functions can have the same source, name and shape only if both lie on one line, or are
 * stripped. In the first case their order in the parent, if known, tells them apart. Otherwise the
 * identity includes the full fingerprint. */
static CodeEntry describe_proto(const Proto *proto, Origin origin) {
    CodeEntry entry = {.defined_as = origin.name,
                       .table_key = origin.table_key,
                       .line = (uint32_t)vm_proto_first_line(proto),
                       .last_line = (uint32_t)vm_proto_last_line(proto),
                       .parameters = (uint32_t)vm_proto_parameters(proto),
                       .kind = FUNCTION_LUA,
                       .parent_known = origin.is_known,
                       .from_file = span_starts_with(vm_proto_chunk_name(proto), span_of("@"))};
    bool stripped = vm_proto_is_stripped(proto);
    bool on_one_line = entry.line && entry.line == entry.last_line;
    entry.may_have_twin = stripped || (on_one_line && !origin.is_known);
    entry.shape = hash_word(stripped ? vm_proto_fingerprint(proto) : vm_proto_shape(proto),
                            on_one_line ? origin.ordinal : 0);
    entry.identity =
        entry.may_have_twin ? hash_word(entry.shape, vm_proto_fingerprint(proto)) : entry.shape;
    return entry;
}

/* A reloaded chunk finds its old entries. The name is part of the identity, because two functions
 * can differ in nothing else. */
static FunctionId add_proto(Code *code, const Frame *frame, const FrameWalk *callers,
                            const Chain *chain) {
    const Proto *proto = frame->proto;
    bool is_chunk = vm_proto_first_line(proto) == 0;
    origins_adopt(code, proto);
    Origin origin = is_chunk ? (Origin){0} : origins_find(code, proto, callers->interrupt, chain);
    CodeEntry entry = describe_proto(proto, origin);
    ShortString name = {0};
    short_string_add(&name, is_chunk ? span_of("(main chunk)") : code_text(code, origin.name));
    entry.rank = is_chunk ? NAME_FIXED : NAME_DEFINITION;
    entry.settled = is_chunk;
    if (!name.size) {
        name_by_call_site(frame, *callers, &name);
        entry.rank = name.size ? NAME_CALL_SITE : NAME_NONE;
    }
    entry.identity = hash_span(entry.identity, short_string_span(&name));
    if (entry.may_have_twin && !is_chunk)
        entry.identity = own_identity(code, entry.identity, entry.identity, MOST_TWINS);
    ShortString scratch = {0};
    FunctionId id =
        code_find_or_add(code, entry, short_string_span(&name), vm_proto_source(proto, &scratch));
    if (id != NO_ID)
        code->entries.items[id].closure = frame->function.pointer;
    return code_keep_at(code, vm_proto_key(proto), id);
}

static bool called_by_host(FrameWalk callers) {
    Frame caller;
    return callers.thread == vm_main_thread(callers.thread) && !vm_next_frame(&callers, &caller);
}

/* Binding libraries make all their functions as closures of a few C functions, so each closure gets
 * its own entry. Iterators do not, since there may be millions and nothing tells them apart. */
static FunctionId add_c_function(Code *code, const Frame *frame, const FrameWalk *callers) {
    const void *function = frame->c_function;
    ShortString name = {0};
    short_string_add(&name, builtin_name(function));
    CodeEntry entry = {.shape = (uintptr_t)function,
                       .identity = hash_word(FUNCTION_C, (uintptr_t)function),
                       .closure = function,
                       .kind = FUNCTION_C,
                       .hosts_main = called_by_host(*callers),
                       .hidden = code_is_hidden(function)};
    entry.settled = name.size || entry.hidden;
    entry.rank = entry.settled ? NAME_FIXED : NAME_NONE;
    if (!entry.settled && frame->function.pointer != function) {
        entry.closure = frame->function.pointer;
        origins_adopt(code, entry.closure);
        if (name_by_call_site(frame, *callers, &name))
            entry.receivers_class = vm_receivers_metatable(frame, *callers);
        entry.rank = name.size ? NAME_CALL_SITE : NAME_NONE;
        entry.identity =
            hash_span(entry.identity + (uintptr_t)entry.receivers_class, short_string_span(&name));
        if (!span_is(short_string_span(&name), ITERATOR_NAME))
            entry.identity =
                own_identity(code, entry.identity, entry.shape, MOST_CLOSURES_OF_A_FUNCTION);
    }
    return code_keep_at(code, (uintptr_t)entry.closure,
                        code_find_or_add(code, entry, short_string_span(&name), span_of("[C]")));
}

/* A name taken from a variable or a call site describes only one closure. The entry keeps it only
 * while its other closures seem to have the same name. */
static void meet_other_closure(Code *code, FunctionId id, const Frame *frame,
                               const FrameWalk *callers) {
    CodeEntry *entry = &code->entries.items[id];
    bool was_alone = !entry->many_closures;
    entry->closure = frame->function.pointer;
    entry->many_closures = true;
    if (entry->defined_as != NO_TEXT || entry->rank == NAME_NONE || entry->rank == NAME_SPELLED_OUT)
        return;
    if (entry->rank > NAME_CALL_SITE && was_alone) {
        code_drop_closure_name(entry);
        entry->settled = false;
    } else if (entry->rank == NAME_CALL_SITE) {
        ShortString name = {0};
        name_by_call_site(frame, *callers, &name);
        entry->many_names = name.size && !span_equal(name_last_part(short_string_span(&name)),
                                                     name_last_part(code_name(code, id)));
        if (entry->many_names)
            code_drop_closure_name(entry);
    }
}

/* Marks a closure that was named after a field. lalloc's stack cache treats unmarked closures of
 * one prototype as the same, so we would never see that another is called by a different name. */
static void single_out(Code *code, CodeEntry *entry, const Frame *frame) {
    Span name = code_text(code, entry->name);
    if (vm_is_marked(frame->function.pointer) || name_last_part(name).size == name.size)
        return;
    entry->closures_singled_out++;
    origins_adopt(code, frame->function.pointer);
    code->generation++;
}

FunctionId code_enter(Code *code, const Frame *frame, const FrameWalk *callers,
                      const Chain *chain) {
    FunctionId id = code_find(code, frame->function);
    if (id == NO_ID)
        id = frame->proto ? add_proto(code, frame, callers, chain)
                          : add_c_function(code, frame, callers);
    CodeEntry *entry = id == NO_ID ? NULL : &code->entries.items[id];
    if (!entry || entry->rank >= NAME_FIXED)
        return id;
    if (entry->closure != frame->function.pointer)
        meet_other_closure(code, id, frame, callers);
    if (!entry->rank && !entry->settled && !entry->many_names &&
        entry->call_sites_tried < MOST_CALL_SITES) {
        ShortString name = {0};
        entry->call_sites_tried++;
        name_by_call_site(frame, *callers, &name);
        code_rename(code, id, short_string_span(&name), NAME_CALL_SITE);
    }
    if (frame->proto && entry->rank == NAME_CALL_SITE &&
        entry->closures_singled_out < MOST_SINGLED_OUT)
        single_out(code, entry, frame);
    return id;
}

FunctionId code_enter_property(Code *code, FunctionId id, const FrameWalk *callers) {
    const CodeEntry *metamethod = &code->entries.items[id];
    if (metamethod->kind != FUNCTION_C || metamethod->rank >= NAME_FIXED)
        return id;
    FrameWalk walk = *callers;
    Frame caller;
    if (!vm_next_frame(&walk, &caller) || !caller.proto || caller.in_finalizer || caller.in_hook)
        return id;
    bool writes;
    Span key = vm_accessed_field(caller.proto, caller.pc, &writes);
    if (!key.size)
        return id;
    CodeEntry entry = {.property_of = id,
                       .identity = hash_span(metamethod->identity + writes, key),
                       .shape = metamethod->shape,
                       .kind = FUNCTION_C,
                       .rank = NAME_FIXED,
                       .writes = writes};
    return code_find_or_add(code, entry, key, span_of("[C]"));
}

/* The closure's samples so far are in entry `old`. If no other closure has used that entry, it gets
 * the name too, and the prototype's future closures use a copy of it. */
static void rename_past(Code *code, FunctionId old, Value function, Span name) {
    CodeEntry entry = code->entries.items[old];
    if (entry.closure != function.pointer || entry.many_closures || entry.hidden)
        return;
    if (vm_is_lua_closure(function) && entry.rank != NAME_GIVEN) {
        FunctionId copy = (FunctionId)code->entries.count;
        if (copy == MAX_CODE_ENTRIES || !VEC_PUSH(&code->entries, entry))
            return;
        map_replace(&code->by_address, vm_proto_key(vm_closure_proto(function.pointer)), copy);
        map_replace(&code->by_identity, entry.identity, copy);
    }
    code_rename(code, old, name, NAME_GIVEN);
    code->entries.items[old].settled = true;
}

Status code_give_name(Code *code, Value function, Span name) {
    origins_catch_up(code);
    FunctionId old = code_find(code, function);
    const void *shared = vm_function_code(function);
    CodeEntry entry = {
        .shape = (uintptr_t)shared, .kind = FUNCTION_C, .hidden = code_is_hidden(shared)};
    ShortString scratch = {0};
    Span source = span_of("[C]");
    if (vm_is_lua_closure(function)) {
        entry = describe_proto(shared, (Origin){0});
        entry.shape = old == NO_ID ? entry.shape : code->entries.items[old].shape;
        source = vm_proto_source(shared, &scratch);
    }
    entry.identity = hash_span(entry.shape + NAME_GIVEN, name);
    entry.rank = NAME_GIVEN;
    entry.settled = true;
    FunctionId id = code_find_or_add(code, entry, name, source);
    if (id != NO_ID && old != NO_ID)
        rename_past(code, old, function, name);
    if (vm_is_object(function))
        origins_adopt(code, function.pointer);
    code->generation++;
    return code_keep_at(code, (uintptr_t)function.pointer, id) == NO_ID ? ENOMEM : STATUS_OK;
}
