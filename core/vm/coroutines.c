#include "core/vm/coroutines.h"

#include "core/vm/heap.h"

static bool looks_like_thread(const lua_State *main, const void *thread,
                              Probe (*probe)(const void *, uint32_t)) {
    uintptr_t global = (uintptr_t)global_of(main);
    const void *last = field_at(base_call(thread), CALL_NEXT);
    bool on_one_page = (uintptr_t)thread / SMALLEST_PAGE == (uintptr_t)last / SMALLEST_PAGE;
    return probe(field_at(thread, THREAD_GLOBAL), (uint32_t)global) == PROBE_EQUAL &&
           (on_one_page ||
            (probe(thread, 0) != PROBE_UNREADABLE && probe(last, 0) != PROBE_UNREADABLE)) &&
           read_doubtful(thread, THREAD_GLOBAL) == global &&
           read_doubtful_byte(thread, OBJECT_TAG) == TAG_THREAD;
}

/* Memory that is reused as a Lua stack can keep a thread's header, but nothing points back to it.
 */
static bool owns_a_frame(const lua_State *thread, Probe (*probe)(const void *, uint32_t)) {
    uintptr_t first = read_doubtful(base_call(thread), CALL_NEXT);
    return vm_could_be_address(first) &&
           probe(field_at((const void *)first, CALL_PREVIOUS),
                 (uint32_t)(uintptr_t)base_call(thread)) == PROBE_EQUAL;
}

CoroutineStatus vm_coroutine_status(const lua_State *main, const lua_State *thread,
                                    Probe (*probe)(const void *, uint32_t)) {
    if (!looks_like_thread(main, thread, probe))
        return COROUTINE_FREED;
    if (read_doubtful(thread, THREAD_CALL) == (uintptr_t)base_call(thread))
        return COROUTINE_IDLE;
    if (!owns_a_frame(thread, probe))
        return COROUTINE_FREED;
    unsigned status = read_doubtful_byte(thread, THREAD_STATUS);
    if (status > LUA_YIELD || vm_marks_say_dead(main, read_doubtful_byte(thread, OBJECT_MARKS)))
        return COROUTINE_DEAD;
    return status == LUA_YIELD ? COROUTINE_SUSPENDED : COROUTINE_ACTIVE;
}

bool vm_each_coroutine(const lua_State *main, bool (*visit)(void *context, const lua_State *thread),
                       void *context) {
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(main, heads);
    for (size_t i = 0; i < VM_OBJECT_LISTS; i++) {
        for (const void *object = heads[i]; object; object = vm_next_object(object)) {
            if (read_byte(object, OBJECT_TAG) == TAG_THREAD && !visit(context, object))
                return false;
        }
    }
    return true;
}
