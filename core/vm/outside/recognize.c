#include "core/vm/outside/recognize.h"

#include "core/base/scratch_mark.h"
#include "core/vm/heap.h"

bool vm_use_layout(size_t nth) {
    static size_t in_use = SIZE_MAX;
    if (nth != in_use && !facts_choose(nth))
        return false;
    in_use = nth;
    vm_measured = (Measured){.thread_block = THREAD_BLOCK_SIZE,
                             .state_block = STATE_BLOCK_SIZE,
                             .main_from_global = (int)MAIN_FROM_GLOBAL,
                             .userdata_with_a_value = USERDATA_WITH_A_VALUE};
    return true;
}

/* A main thread shares one block with its global state. */
void vm_each_likely_main(const char *copy, uintptr_t address, size_t size,
                         void (*visit)(void *context, uintptr_t main), void *context) {
    enum { FARTHEST = 4096 };
    _Static_assert(THREAD_GLOBAL + sizeof address <= VM_THREAD_HEAD, "the head holds the field");
    for (size_t at = 0; at < size; at += sizeof address) {
        if (copy[at + OBJECT_TAG] != TAG_THREAD)
            continue;
        uintptr_t global;
        memcpy(&global, copy + at + THREAD_GLOBAL, sizeof global);
        if (global - (address + at) + FARTHEST < 2 * (uintptr_t)FARTHEST)
            visit(context, address + at);
    }
}

const void *vm_global_if_thread(const void *address) {
    bool is_thread =
        vm_could_be_address((uintptr_t)address) && read_byte(address, OBJECT_TAG) == TAG_THREAD;
    return is_thread && vm_could_be_address((uintptr_t)global_of(address)) ? global_of(address)
                                                                           : NULL;
}

static bool has_text(const void *global, size_t field, const char *text) {
    const void *string = read_pointer(global, field);
    return vm_could_be_address((uintptr_t)string) &&
           read_byte(string, OBJECT_TAG) == TAG_SHORT_STRING && span_is(vm_string(string), text);
}

/* A closed state's memory may look whole, but has no bytes left besides its own. */
bool vm_is_open_state(const void *global) {
    const lua_State *main = vm_main_of(global);
    if (vm_global_if_thread(main) != global)
        return false;
    Value registry = vm_registry(main);
    return registry.tag == (TAG_TABLE | TAG_COLLECTABLE) &&
           has_text(global, GLOBAL_MEMORY_MESSAGE, "not enough memory") &&
           has_text(global, GLOBAL_GC_KEY, "__gc") && has_text(global, GLOBAL_MODE_KEY, "__mode") &&
           vm_is_table(registry.pointer) && !read_pointer(base_call(main), CALL_PREVIOUS) &&
           vm_heap_bytes(main) > vm_state_block_size() + VM_SMALLEST_STACK &&
           vm_heap_bytes(main) < (uint64_t)1 << 47 &&
           read_pointer(global, GLOBAL_ALLOCATOR_DATA) != SCRATCH_MARK;
}

Value vm_function_to_start(const lua_State *thread) {
    const void *first = field_at(read_pointer(thread, THREAD_STACK), VALUE_SIZE);
    bool has_values = read_word(thread, THREAD_TOP) > (uintptr_t)first;
    return has_values && vm_type(vm_value_at(first)) == LUA_TFUNCTION ? vm_value_at(first)
                                                                      : (Value){0};
}

/* In 5.3, the tables that have no hash part share one node, which is a constant of the program. */
void vm_measure_for_capture(const lua_State *main) {
    const void *heads[VM_OBJECT_LISTS] = {0};
    if (VM_UPVALUES_ARE_UNLISTED)
        vm_object_lists(main, heads);
    for (size_t list = 0; list < VM_OBJECT_LISTS; list++) {
        for (const void *object = heads[list]; object; object = vm_next_object(object)) {
            if (!vm_is_table(object) || read_byte(object, TABLE_LOG_NODES))
                continue;
            const Mapping *mapping =
                target_mapping_at(foreign_mirror->target, read_word(object, TABLE_NODES));
            if (mapping && !mapping->writable) {
                vm_measured.no_nodes = read_pointer(object, TABLE_NODES);
                return;
            }
        }
    }
}
