/* Checks a scan of the whole scratch heap. The sizes must add up to the allocator's count, and a
 * table that was planted in each kind of place must be reported as held there. */
#include "core/vm/probe/checks.h"

#include "core/base/memory.h"
#include "core/vm/heap.h"

typedef struct {
    const void *target;
    unsigned kind;
    uintptr_t number;
    const char *variable; /* if the reference is named by a string */
    bool found;
} Planted;

static struct {
    Planted planted[16];
    size_t count;
    bool is_sound;
    bool was_scanned;
    size_t bytes;
    size_t short_strings;
    const void *upvalues[32]; /* those on no list */
    size_t upvalue_count;
} heap;

static const char HOLDER[] = "local yield, closed = ...\n"
                             "return function(open, second, ...)\n"
                             "  local function keep() return open end\n"
                             "  local function keep_too() return second end\n"
                             "  yield(closed)\n"
                             "  return ...\n"
                             "end";

static void plant(lua_State *L, unsigned kind, uintptr_t number, const char *variable) {
    lua_newtable(L);
    heap.planted[heap.count++] = (Planted){lua_topointer(L, -1), kind, number, variable};
}

static void note_reference(Scanner *scanner, unsigned kind, const void *target, uintptr_t name) {
    (void)scanner;
    heap.is_sound = heap.is_sound && scratch_extent(target);
    for (size_t i = 0; i < heap.count; i++) {
        Planted *planted = &heap.planted[i];
        if (planted->target == target && planted->kind == kind)
            planted->found |= planted->variable
                                  ? span_is(vm_string((const void *)name), planted->variable)
                                  : name == planted->number;
    }
}

static bool scan_unlisted(void *scanner, const void *upvalue) {
    for (size_t i = 0; i < heap.upvalue_count; i++) {
        if (heap.upvalues[i] == upvalue)
            return true;
    }
    if (heap.upvalue_count == COUNT_OF(heap.upvalues))
        return false;
    heap.upvalues[heap.upvalue_count++] = upvalue;
    Measure measure;
    vm_scan_upvalue(scanner, upvalue, &measure);
    heap.bytes += measure.bytes;
    return true;
}

static size_t count_open_upvalues(const lua_State *thread) {
    size_t count = 0;
    for (const void *upvalue = read_pointer(thread, THREAD_OPEN_UPVALUES); upvalue;
         upvalue = read_pointer(upvalue, UPVALUE_NEXT_OPEN))
        count += scratch_extent(upvalue) == UPVALUE_SIZE;
    return count;
}

static void scan_listed(Scanner *scanner, const void *object) {
    Measure measure;
    vm_scan_object(scanner, object, &measure);
    heap.bytes += measure.bytes;
    heap.short_strings += read_byte(object, OBJECT_TAG) == TAG_SHORT_STRING;
    bool is_code = measure.type == TYPE_PROTO || measure.type == TYPE_FUNCTION ||
                   measure.type == TYPE_C_FUNCTION;
    heap.is_sound =
        heap.is_sound && !measure.dead && !(is_code && vm_is_marked(object)) &&
        (!VM_UPVALUES_ARE_UNLISTED || vm_each_unlisted_upvalue(object, scan_unlisted, scanner));
}

static bool scan_everything(lua_State *L) {
    Scanner scanner = {.reference = note_reference, .running = L};
    Measure roots;
    vm_scan_roots(&scanner, &roots);
    heap.bytes = roots.bytes;
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    for (size_t list = 0; list < VM_OBJECT_LISTS; list++) {
        for (const void *object = heads[list]; object; object = vm_next_object(object))
            scan_listed(&scanner, object);
    }
    for (size_t i = 0; i < heap.count; i++)
        heap.is_sound = heap.is_sound && heap.planted[i].found;
    return heap.is_sound && heap.bytes == scratch_total_bytes() && vm_heap_bytes(L) == heap.bytes &&
           (size_t)read_int(global_of(L), GLOBAL_STRING_COUNT) == heap.short_strings &&
           scratch_extent(read_pointer(global_of(L), GLOBAL_STRINGS)) == roots.storage.sizes[0];
}

/* The first of two finalizers scans, so that every list has an object on it. */
static int scan_in_finalizer(lua_State *L) {
    if (!heap.was_scanned)
        scratch_check(L, scan_everything, "sizes and references of objects");
    heap.was_scanned = true;
    return 0;
}

static int yield_nothing(lua_State *L) {
    return lua_yield(L, 0);
}

static bool plant_in_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    if (luaL_loadstring(thread, HOLDER) != LUA_OK)
        return false;
    lua_pushcfunction(thread, yield_nothing);
    plant(thread, EDGE_VALUE, 0, NULL);
    if (lua_pcall(thread, 2, 1, 0) != LUA_OK)
        return false;
    plant(thread, EDGE_VALUE, 0, NULL);
    plant(thread, EDGE_LOCAL, 0, "second");
    plant(thread, EDGE_VARARG, 0, NULL);
    plant(thread, EDGE_VARARG, 0, NULL);
    return lua_resume(thread, L, 4, &(int){0}) == LUA_YIELD && count_open_upvalues(thread) == 2;
}

static void plant_in_objects(lua_State *L) {
    lua_newuserdatauv(L, 1, 1);
    plant(L, EDGE_USER_VALUE, 1, NULL);
    lua_setiuservalue(L, -2, 1);
    lua_createtable(L, 2, 0);
    plant(L, EDGE_INDEX | EDGE_WEAK, 2, NULL);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, 2);
    plant(L, EDGE_METATABLE, 0, NULL);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    plant(L, EDGE_FIELD, 0, "field");
    lua_setfield(L, -2, "field");
    lua_setmetatable(L, -3);
    lua_pushboolean(L, true);
    plant(L, EDGE_TYPE_METATABLE, LUA_TBOOLEAN, NULL);
    lua_setmetatable(L, -2);
    lua_pushglobaltable(L);
    heap.planted[heap.count++] = (Planted){lua_topointer(L, -1), EDGE_GLOBALS};
}

/* Finalizers run newest first, so the older of the two is still waiting during the scan. */
bool check_heap(lua_State *L) {
    lua_gc(L, LUA_GCCOLLECT, 0);
    memset(&heap, 0, sizeof heap);
    heap.is_sound = true;
    plant_in_objects(L);
    if (!plant_in_thread(L))
        return false;
    push_finalized(L, lua_gettop);
    push_finalized(L, lua_gettop);
    heap.planted[heap.count++] = (Planted){lua_topointer(L, -1), EDGE_FINALIZING};
    push_finalized(L, scan_in_finalizer);
    lua_pop(L, 2);
    lua_gc(L, LUA_GCCOLLECT, 0);
    return heap.was_scanned;
}
