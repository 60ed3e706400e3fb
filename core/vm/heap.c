#include "core/vm/heap.h"

#include "core/vm/scan.h"
#include "core/vm/scan_table.h"

void vm_object_lists(const lua_State *L, const void *heads[VM_OBJECT_LISTS]) {
    static const size_t LISTS[] = {GLOBAL_OBJECTS, GLOBAL_FINALIZABLE, GLOBAL_FINALIZING,
                                   GLOBAL_FIXED};
    for (size_t i = 0; i < VM_OBJECT_LISTS; i++)
        heads[i] = read_pointer(global_of(L), LISTS[i]);
}

const void *vm_some_string(const lua_State *L, size_t nth, size_t count) {
    size_t slot = (size_t)read_int(global_of(L), GLOBAL_STRING_SLOTS) * nth / count;
    return read_pointer(read_pointer(global_of(L), GLOBAL_STRINGS), slot * sizeof(void *));
}

uint64_t vm_heap_bytes(const lua_State *L) {
    return read_word(global_of(L), GLOBAL_BYTES) + read_word(global_of(L), GLOBAL_DEBT);
}

const void *vm_object_at(lua_State *L, int index) {
    lua_pushvalue(L, index);
    Value value = vm_value_at((const char *)read_pointer(L, THREAD_TOP) - VALUE_SIZE);
    lua_pop(L, 1);
    return value.tag & TAG_COLLECTABLE ? value.pointer : NULL;
}

static uintptr_t digest_of_finalizable(const lua_State *L) {
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    uintptr_t digest = (uintptr_t)heads[2];
    for (const void *object = heads[1]; object; object = vm_next_object(object))
        digest = digest * 31 + (uintptr_t)object;
    return digest;
}

static bool is_finalizing(const lua_State *thread) {
    for (const void *call = read_pointer(thread, THREAD_CALL); call;
         call = read_pointer(call, CALL_PREVIOUS)) {
        if (read_short(call, CALL_FLAGS) & vm_layout.call_in_finalizer)
            return true;
    }
    return false;
}

/* Before 5.4.4 Lua lets a finalizer collect, and may not survive it. Any thread may be the one that
 * runs the finalizer, but the collector counts as stopped meanwhile. */
static bool may_collect(lua_State *L) {
    if (vm_release >= 4 || lua_gc(L, LUA_GCISRUNNING))
        return true;
    bool finalizing = is_finalizing(vm_main_thread(L));
    for (const void *object = read_pointer(global_of(L), GLOBAL_OBJECTS); object && !finalizing;
         object = vm_next_object(object))
        finalizing = read_byte(object, OBJECT_TAG) == TAG_THREAD && is_finalizing(object);
    return !finalizing;
}

bool vm_collect_fully(lua_State *L) {
    uintptr_t before = digest_of_finalizable(L);
    if (!may_collect(L) || lua_gc(L, LUA_GCCOLLECT) < 0)
        return false;
    if (digest_of_finalizable(L) != before)
        lua_gc(L, LUA_GCCOLLECT);
    return true;
}

/* The collector then looks finalizers up under the text of the out-of-memory error. */
void vm_disable_finalizers(lua_State *L) {
    const void *global = global_of(L);
    memcpy(event_name(global, EVENT_GC),
           field_at(global, vm_layout.global_main_thread + GLOBAL_MESSAGE_AFTER_MAIN),
           sizeof(void *));
}

static void scan_values(Scanner *scanner, unsigned kind, const void *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        scan_value(scanner, kind, vm_value_at(field_at(values, i * VALUE_SIZE)), i + 1);
}

static void scan_userdata(Scanner *scanner, const void *userdata, Measure *measure) {
    size_t count = read_short(userdata, USERDATA_VALUE_COUNT);
    measure->storage.sizes[0] = read_word(userdata, USERDATA_LENGTH);
    measure->bytes = (count ? USERDATA_VALUES + count * VALUE_SIZE : USERDATA_PLAIN_SIZE) +
                     measure->storage.sizes[0];
    if (measure->dead)
        return;
    scan_pointer(scanner, EDGE_METATABLE, read_pointer(userdata, USERDATA_METATABLE));
    scan_values(scanner, EDGE_USER_VALUE, field_at(userdata, USERDATA_VALUES), count);
}

static void scan_lua_closure(Scanner *scanner, const void *closure, Measure *measure) {
    size_t count = read_byte(closure, CLOSURE_UPVALUE_COUNT);
    const Proto *proto = vm_closure_proto(closure);
    measure->bytes = CLOSURE_UPVALUES + count * sizeof(void *);
    if (measure->dead || !proto)
        return;
    scan_pointer(scanner, EDGE_PROTOTYPE, proto);
    for (size_t i = 0; i < count; i++) {
        const void *upvalue = read_pointer(closure, CLOSURE_UPVALUES + i * sizeof(void *));
        scanner->saw_unfinished_chunk |= !upvalue;
        if (upvalue) {
            uintptr_t name =
                read_word(read_pointer(proto, PROTO_UPVALUES), i * VARIABLE_SIZE + VARIABLE_NAME);
            scanner->reference(scanner, EDGE_UPVALUE, upvalue, name);
        }
    }
}

static void scan_pointers(Scanner *scanner, unsigned kind, const void *items, size_t bytes,
                          size_t stride) {
    for (size_t at = 0; at < bytes; at += stride)
        scan_pointer(scanner, kind, read_pointer(items, at));
}

static size_t bytes_of(const void *proto, size_t count_field, size_t item_size) {
    return (size_t)read_int(proto, count_field) * item_size;
}

static void scan_proto(Scanner *scanner, const void *proto, Measure *measure) {
    size_t children = bytes_of(proto, PROTO_CHILD_COUNT, sizeof(void *));
    size_t upvalues = bytes_of(proto, PROTO_UPVALUE_COUNT, VARIABLE_SIZE);
    size_t locals = bytes_of(proto, PROTO_LOCAL_COUNT, VARIABLE_SIZE);
    uint64_t *sizes = measure->storage.sizes;
    sizes[0] = bytes_of(proto, PROTO_CODE_COUNT, sizeof(uint32_t));
    sizes[1] = bytes_of(proto, PROTO_CONSTANT_COUNT, VALUE_SIZE);
    sizes[2] = locals + bytes_of(proto, PROTO_LINE_DELTA_COUNT, 1) +
               bytes_of(proto, PROTO_LINE_ANCHOR_COUNT, LINE_ANCHOR_SIZE);
    measure->bytes = PROTO_SIZE + children + upvalues + sizes[0] + sizes[1] + sizes[2];
    if (measure->dead)
        return;
    scan_values(scanner, EDGE_CONSTANT, read_pointer(proto, PROTO_CONSTANTS),
                sizes[1] / VALUE_SIZE);
    scan_pointers(scanner, EDGE_PROTOTYPE, read_pointer(proto, PROTO_CHILDREN), children,
                  sizeof(void *));
    scan_pointer(scanner, EDGE_DEBUG_INFO, read_pointer(proto, PROTO_SOURCE));
    scan_pointers(scanner, EDGE_DEBUG_INFO, read_pointer(proto, PROTO_UPVALUES), upvalues,
                  VARIABLE_SIZE);
    scan_pointers(scanner, EDGE_DEBUG_INFO, read_pointer(proto, PROTO_LOCALS), locals,
                  VARIABLE_SIZE);
}

void vm_scan_object(Scanner *scanner, const void *object, Measure *measure) {
    *measure = (Measure){.dead = vm_is_dead(scanner->running, object)};
    switch (read_byte(object, OBJECT_TAG)) {
    case TAG_TABLE:
        *measure = vm_scan_table(scanner, object, scanner->reference);
        break;
    case TAG_LUA_CLOSURE:
        measure->type = TYPE_FUNCTION;
        scan_lua_closure(scanner, object, measure);
        break;
    case TAG_C_CLOSURE: {
        size_t count = read_byte(object, CLOSURE_UPVALUE_COUNT);
        measure->type = TYPE_C_FUNCTION;
        measure->bytes = CLOSURE_UPVALUES + count * VALUE_SIZE;
        scan_values(scanner, EDGE_C_UPVALUE, field_at(object, CLOSURE_UPVALUES),
                    measure->dead ? 0 : count);
        break;
    }
    case TAG_UPVALUE:
        measure->type = TYPE_UPVALUE;
        measure->bytes = UPVALUE_SIZE;
        if (!measure->dead)
            scan_value(scanner, EDGE_VALUE, vm_value_at(read_pointer(object, UPVALUE_POINTER)), 0);
        break;
    case TAG_USERDATA:
        measure->type = TYPE_USERDATA;
        scan_userdata(scanner, object, measure);
        break;
    case TAG_THREAD:
        measure->type = TYPE_THREAD;
        scan_thread(scanner, object, measure);
        break;
    case TAG_PROTO:
        measure->type = TYPE_PROTO;
        scan_proto(scanner, object, measure);
        break;
    default:
        *measure = vm_measure_string(scanner->running, object);
    }
}

static void scan_list(Scanner *scanner, unsigned kind, size_t list) {
    for (const void *object = read_pointer(global_of(scanner->running), list); object;
         object = vm_next_object(object))
        scan_pointer(scanner, kind, object);
}

static Value globals_in(const void *registry) {
    if (vm_array_size(registry) >= LUA_RIDX_GLOBALS)
        return vm_array_value(registry, LUA_RIDX_GLOBALS - 1);
    return (Value){0};
}

void vm_scan_roots(Scanner *scanner, Measure *measure) {
    const lua_State *L = scanner->running;
    const void *global = global_of(L);
    size_t slots = (size_t)read_int(global, GLOBAL_STRING_SLOTS);
    size_t strings = (size_t)read_int(global, GLOBAL_STRING_COUNT);
    *measure =
        (Measure){.type = TYPE_STATE,
                  .bytes = vm_layout.global_size + slots * sizeof(void *),
                  .storage.sizes[0] = slots * sizeof(void *),
                  .storage.unused[0] = slots > strings ? (slots - strings) * sizeof(void *) : 0};
    scan_value(scanner, EDGE_GLOBALS, globals_in(vm_registry(L).pointer), 0);
    scan_value(scanner, EDGE_REGISTRY, vm_registry(L), 0);
    scan_pointer(scanner, EDGE_MAIN_THREAD, vm_main_thread(L));
    for (size_t type = 0; type < LUA_NUMTYPES; type++) {
        const void *metatable = read_pointer(event_name(global, EVENT_COUNT + type), 0);
        if (metatable)
            scanner->reference(scanner, EDGE_TYPE_METATABLE, metatable, type);
    }
    scan_pointer(scanner, EDGE_RUNNING_THREAD, L == vm_main_thread(L) ? NULL : L);
    scan_list(scanner, EDGE_FINALIZING, GLOBAL_FINALIZING);
    scan_list(scanner, EDGE_FIXED, GLOBAL_FIXED);
}
