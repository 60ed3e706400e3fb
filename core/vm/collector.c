#include "core/vm/collector.h"

#include "core/vm/landmarks.h"
#include "core/vm/objects.h"

bool vm_collector_on_stack(const Interrupt *interrupt) {
    enum { REACH = 512 };
    for (const uintptr_t *slot = interrupt->stack;
         slot < interrupt->stack_end && slot < interrupt->stack + REACH; slot++) {
        if (leads_to_collector(read_doubtful(slot, 0)))
            return true;
    }
    return is_collector_code(interrupt->instruction);
}

bool vm_is_finalizing(const lua_State *thread) {
    if (read_byte(thread, THREAD_HOOKS_ALLOWED))
        return false;
    for (const void *call = top_call(thread); call; call = read_pointer(call, CALL_PREVIOUS)) {
        if (call_runs_finalizer(thread, call))
            return true;
    }
    return false;
}

/* lua_close queues every object that has a finalizer, and runs them on the main thread. Otherwise
 * some always stay unqueued, such as the standard files and our own anchor. */
bool vm_closing(const lua_State *thread) {
    return !read_pointer(global_of(thread), GLOBAL_FINALIZABLE) &&
           vm_is_finalizing(vm_main_thread(thread));
}
