#include "core/vm/heap_control.h"

#include "core/vm/collector.h"
#include "core/vm/heap.h"

const void *vm_object_at(lua_State *L, int index) {
    lua_pushvalue(L, index);
    Value value = vm_value_at((const char *)read_pointer(L, THREAD_TOP) - VALUE_SIZE);
    lua_pop(L, 1);
    return vm_is_object(value) ? value.pointer : NULL;
}

/* Cycles are granted up to a number, and beyond it while their heaps' sizes sum to little. */
typedef struct {
    uint64_t cycles;
    uint64_t bytes;
} Effort;

/* For cycles that leave fewer objects to finalize. That must come to an end, but may take long. */
static const Effort FOR_CHAINS = {24, (uint64_t)4 << 30};

/* For cycles whose finalizers mark as many objects again, which may go on for ever. */
static const Effort FOR_RETRIES = {1, (uint64_t)128 << 20};
enum { MOST_RETRIES = 8 };

typedef struct {
    size_t count;
    uintptr_t digest;
} Finalizable;

static void add_list(const lua_State *L, size_t list, Finalizable *found) {
    for (const void *object = read_pointer(global_of(L), list); object;
         object = vm_next_object(object)) {
        found->count++;
        found->digest = found->digest * 31 + (uintptr_t)object;
    }
}

static Finalizable list_finalizable(const lua_State *L) {
    Finalizable found = {0};
    add_list(L, GLOBAL_FINALIZABLE, &found);
    add_list(L, GLOBAL_FINALIZING, &found);
    return found;
}

static bool spend(const lua_State *L, Effort *spent, Effort granted) {
    spent->cycles++;
    spent->bytes += vm_heap_bytes(L);
    return spent->cycles <= granted.cycles || spent->bytes <= granted.bytes;
}

static size_t string_slots(const lua_State *L) {
    return (size_t)read_int(global_of(L), GLOBAL_STRING_SLOTS);
}

/* Lua halves a table that is less than a quarter full. A cycle is not spent on a saving that is too
 * small to show. */
static bool string_table_is_shrinking(const lua_State *L, size_t earlier_slots) {
    enum { SMALLEST_SHARE = 1024 };
    size_t slots = string_slots(L);
    return slots < earlier_slots &&
           (size_t)read_int(global_of(L), GLOBAL_STRING_COUNT) < slots / 4 &&
           slots / 2 * sizeof(void *) > vm_heap_bytes(L) / SMALLEST_SHARE;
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

/* One cycle is not enough, for three reasons. A finalized object is freed only by the next cycle.
 * Its finalizer may let go of another object that has one. And the string table halves at most once
 * in a cycle. */
Collection vm_collect_fully(lua_State *L) {
    if (!may_collect(L))
        return COLLECTION_REFUSED;
    Effort chains = {0};
    Effort retries = {0};
    Finalizable before = list_finalizable(L);
    for (bool is_first = true;; is_first = false) {
        size_t slots = string_slots(L);
        if (!vm_collect_once(L))
            return COLLECTION_REFUSED;
        /* Lua 5.3 leaves some waiting if many finalizers fail, and each failure costs a cycle. */
        if (!is_first && read_pointer(global_of(L), GLOBAL_FINALIZING))
            return COLLECTION_UNFINISHED;
        Finalizable after = list_finalizable(L);
        /* An object that marks itself again goes to the list's head, so only its first retry is
         * sure to show. */
        bool may_have_retried = after.digest != before.digest || retries.cycles;
        if (after.count < before.count || string_table_is_shrinking(L, slots)) {
            if (!spend(L, &chains, FOR_CHAINS))
                return COLLECTION_UNFINISHED;
        } else if (!may_have_retried || !spend(L, &retries, FOR_RETRIES) ||
                   retries.cycles > MOST_RETRIES) {
            return COLLECTION_COMPLETE;
        }
        before = after;
    }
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
