#include "core/vm/heap_control.h"

#include "core/vm/collector.h"
#include "core/vm/heap.h"

const void *vm_object_at(lua_State *L, int index) {
    lua_pushvalue(L, index);
    Value value = vm_value_at((const char *)read_pointer(L, THREAD_TOP) - VALUE_SIZE);
    lua_pop(L, 1);
    return value.tag & TAG_COLLECTABLE ? value.pointer : NULL;
}

static uintptr_t digest_of_finalizable(const lua_State *L) {
    uintptr_t digest = read_word(global_of(L), GLOBAL_FINALIZING);
    for (const void *object = read_pointer(global_of(L), GLOBAL_FINALIZABLE); object;
         object = vm_next_object(object))
        digest = digest * 31 + (uintptr_t)object;
    return digest;
}

/* Before 5.4.4 Lua lets a finalizer collect, and may not survive it. Any thread may be the one that
 * runs the finalizer, but the collector counts as stopped meanwhile. */
static bool may_collect(lua_State *L) {
    if (!vm_measured.collects_in_finalizers || lua_gc(L, LUA_GCISRUNNING, 0))
        return true;
    bool finalizing = vm_is_finalizing(vm_main_thread(L));
    for (const void *object = read_pointer(global_of(L), GLOBAL_OBJECTS); object && !finalizing;
         object = vm_next_object(object))
        finalizing = read_byte(object, OBJECT_TAG) == TAG_THREAD && vm_is_finalizing(object);
    return !finalizing;
}

bool vm_collect_fully(lua_State *L) {
    uintptr_t before = digest_of_finalizable(L);
    if (!may_collect(L) || !vm_collect_once(L))
        return false;
    if (digest_of_finalizable(L) != before)
        vm_collect_once(L);
    return true;
}

/* Replaces the collector's "__gc" key with the out-of-memory message, which no metatable has. */
void vm_disable_finalizers(lua_State *L) {
    void *message = read_pointer(global_of(L), GLOBAL_MEMORY_MESSAGE);
    memcpy(field_at(global_of(L), GLOBAL_GC_KEY), &message, sizeof message);
}

void vm_replace_string_allocators(lua_State *L, lua_Alloc (*replace)(lua_Alloc allocator)) {
    const void *first = VM_HAS_EXTERNAL_STRINGS ? read_pointer(global_of(L), GLOBAL_OBJECTS) : NULL;
    for (const void *object = first; object; object = vm_next_object(object)) {
        lua_Alloc *allocator = vm_is_string(object) ? string_allocator(object) : NULL;
        if (allocator)
            *allocator = replace(*allocator);
    }
}
