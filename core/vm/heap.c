#include "core/vm/heap.h"

#include "core/vm/scan_table.h"
#include "core/vm/scan_thread.h"

void vm_object_lists(const lua_State *L, const void *heads[VM_OBJECT_LISTS]) {
    heads[0] = read_pointer(global_of(L), GLOBAL_OBJECTS);
    heads[1] = read_pointer(global_of(L), GLOBAL_FINALIZABLE);
    heads[2] = read_pointer(global_of(L), GLOBAL_FINALIZING);
    heads[3] = read_pointer(global_of(L), GLOBAL_FIXED);
    heads[4] = MAIN_THREAD_IS_LISTED ? NULL : vm_main_thread(L);
}

bool vm_each_unlisted_upvalue(const void *object, bool (*visit)(void *context, const void *upvalue),
                              void *context) {
    int tag = read_byte(object, OBJECT_TAG);
    for (size_t i = 0; tag == TAG_LUA_CLOSURE && i < read_byte(object, CLOSURE_UPVALUE_COUNT);
         i++) {
        const void *upvalue = read_pointer(object, CLOSURE_UPVALUES + i * sizeof(void *));
        if (upvalue && !visit(context, upvalue))
            return false;
    }
    for (const void *upvalue = tag == TAG_THREAD ? read_pointer(object, THREAD_OPEN_UPVALUES)
                                                 : NULL;
         upvalue; upvalue = read_pointer(upvalue, UPVALUE_NEXT_OPEN)) {
        if (!visit(context, upvalue))
            return false;
    }
    return true;
}

const void *vm_some_string(const lua_State *L, size_t nth, size_t count) {
    size_t slot = (size_t)read_int(global_of(L), GLOBAL_STRING_SLOTS) * nth / count;
    return read_pointer(read_pointer(global_of(L), GLOBAL_STRINGS), slot * sizeof(void *));
}

uint64_t vm_heap_bytes(const lua_State *L) {
    return read_word(global_of(L), GLOBAL_BYTES) +
           (uintptr_t)GLOBAL_DEBT_SIGN * read_word(global_of(L), GLOBAL_DEBT);
}

static void scan_values(Scanner *scanner, unsigned kind, const void *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        scan_value(scanner, kind, vm_value_at(field_at(values, i * VALUE_SIZE)), i + 1);
}

static void scan_userdata(Scanner *scanner, const void *userdata, Measure *measure) {
    measure->type = TYPE_USERDATA;
    measure->storage.sizes[0] = read_word(userdata, USERDATA_LENGTH);
    measure->bytes = userdata_header_size(userdata) + measure->storage.sizes[0];
    if (measure->dead)
        return;
    scan_pointer(scanner, EDGE_METATABLE, read_pointer(userdata, USERDATA_METATABLE));
    for (size_t i = 0; i < user_value_count(userdata); i++)
        scan_value(scanner, EDGE_USER_VALUE, user_value(userdata, i), i + 1);
}

static void scan_c_closure(Scanner *scanner, const void *closure, Measure *measure) {
    size_t count = read_byte(closure, CLOSURE_UPVALUE_COUNT);
    measure->type = TYPE_C_FUNCTION;
    measure->bytes = CLOSURE_UPVALUES + count * VALUE_SIZE;
    scan_values(scanner, EDGE_C_UPVALUE, field_at(closure, CLOSURE_UPVALUES),
                measure->dead ? 0 : count);
}

/* In 5.3 an upvalue has no header, so we cannot tell that it is dead. Its value may then be freed
 * already, which is harmless: targets are only reported, never read. */
void vm_scan_upvalue(Scanner *scanner, const void *upvalue, Measure *measure) {
    bool dead = !VM_UPVALUES_ARE_UNLISTED && vm_is_dead(scanner->running, upvalue);
    *measure = (Measure){TYPE_UPVALUE, dead, UPVALUE_SIZE};
    if (!dead)
        scan_value(scanner, EDGE_VALUE, vm_value_at(read_pointer(upvalue, UPVALUE_POINTER)), 0);
}

static void scan_lua_closure(Scanner *scanner, const void *closure, Measure *measure) {
    size_t count = read_byte(closure, CLOSURE_UPVALUE_COUNT);
    const Proto *proto = vm_closure_proto(closure);
    measure->type = TYPE_FUNCTION;
    measure->bytes = CLOSURE_UPVALUES + count * sizeof(void *);
    if (measure->dead || !proto)
        return;
    scan_pointer(scanner, EDGE_PROTOTYPE, proto);
    for (size_t i = 0; i < count; i++) {
        const void *upvalue = read_pointer(closure, CLOSURE_UPVALUES + i * sizeof(void *));
        scanner->saw_unfinished_chunk |= !upvalue;
        if (upvalue)
            scanner->reference(scanner, EDGE_UPVALUE, upvalue,
                               (uintptr_t)proto_upvalue_name(proto, i));
    }
}

static void scan_proto(Scanner *scanner, const Proto *proto, Measure *measure) {
    size_t children = vm_proto_child_count(proto);
    size_t upvalues = proto_upvalue_count(proto);
    size_t constants = (size_t)read_int(proto, PROTO_CONSTANT_COUNT);
    CodeSize code = proto_code_size(proto);
    uint64_t *sizes = measure->storage.sizes;
    sizes[0] = code.code;
    sizes[1] = constants * VALUE_SIZE;
    sizes[2] = code.lines + (size_t)proto_local_count(proto) * LOCAL_SIZE;
    measure->type = TYPE_PROTO;
    measure->bytes = PROTO_SIZE + children * sizeof(void *) + upvalues * UPVALUE_INFO_SIZE +
                     sizes[0] + sizes[1] + sizes[2];
    if (measure->dead)
        return;
    scan_values(scanner, EDGE_CONSTANT, read_pointer(proto, PROTO_CONSTANTS), constants);
    for (size_t i = 0; i < children; i++)
        scan_pointer(scanner, EDGE_PROTOTYPE, vm_proto_child(proto, i));
    scan_pointer(scanner, EDGE_DEBUG_INFO, read_pointer(proto, PROTO_SOURCE));
    for (size_t i = 0; i < upvalues; i++)
        scan_pointer(scanner, EDGE_DEBUG_INFO, proto_upvalue_name(proto, i));
    for (int i = 0; i < proto_local_count(proto); i++)
        scan_pointer(scanner, EDGE_DEBUG_INFO, proto_local(proto, i).name);
}

void vm_scan_object(Scanner *scanner, const void *object, Measure *measure) {
    int tag = read_byte(object, OBJECT_TAG);
    *measure = (Measure){.dead = vm_is_dead(scanner->running, object)};
    if (tag == TAG_LUA_CLOSURE)
        scan_lua_closure(scanner, object, measure);
    else if (tag == TAG_UPVALUE)
        vm_scan_upvalue(scanner, object, measure);
    else if (tag == TAG_C_CLOSURE)
        scan_c_closure(scanner, object, measure);
    else if (tag == TAG_USERDATA)
        scan_userdata(scanner, object, measure);
    else if (tag == TAG_THREAD)
        scan_thread(scanner, object, measure);
    else if (tag == TAG_PROTO)
        scan_proto(scanner, object, measure);
    else if (tag == TAG_TABLE)
        *measure = vm_scan_table(scanner, object, scanner->reference);
    else
        *measure = vm_measure_string(scanner->running, object);
}

static void scan_list(Scanner *scanner, unsigned kind, size_t list) {
    for (const void *object = read_pointer(global_of(scanner->running), list); object;
         object = vm_next_object(object))
        scan_pointer(scanner, kind, object);
}

void vm_scan_roots(Scanner *scanner, Measure *measure) {
    const lua_State *L = scanner->running;
    const void *global = global_of(L);
    size_t slots = (size_t)read_int(global, GLOBAL_STRING_SLOTS);
    size_t strings = (size_t)read_int(global, GLOBAL_STRING_COUNT);
    *measure =
        (Measure){.type = TYPE_STATE,
                  .bytes = vm_heap_sizes().headers[TYPE_STATE] + slots * sizeof(void *),
                  .storage.sizes[0] = slots * sizeof(void *),
                  .storage.unused[0] = slots > strings ? (slots - strings) * sizeof(void *) : 0};
    scan_value(scanner, EDGE_GLOBALS, vm_globals(vm_registry(L)), 0);
    scan_value(scanner, EDGE_REGISTRY, vm_registry(L), 0);
    scan_pointer(scanner, EDGE_MAIN_THREAD, vm_main_thread(L));
    for (size_t type = 0; type <= LUA_TTHREAD; type++) {
        const void *metatable =
            read_pointer(global, GLOBAL_TYPE_METATABLES + type * sizeof(void *));
        if (metatable)
            scanner->reference(scanner, EDGE_TYPE_METATABLE, metatable, type);
    }
    scan_pointer(scanner, EDGE_RUNNING_THREAD, L == vm_main_thread(L) ? NULL : L);
    scan_list(scanner, EDGE_FINALIZING, GLOBAL_FINALIZING);
    scan_list(scanner, EDGE_FIXED, GLOBAL_FIXED);
}
