#include "core/vm/collector.h"

#include "core/vm/layout.h"
#include "core/vm/probe/calibrate.h"

/* Between collections the generational collector rests in the mark phase, and its survivors are
 * older than new. A major collection starts by making every object new again. */
static bool in_generational_collection(const void *global) {
    if (read_byte(global, GLOBAL_PHASE) != PHASE_MARK)
        return true;
    const void *survivor = read_pointer(global, GLOBAL_SURVIVORS);
    return !survivor || !(read_byte(survivor, OBJECT_MARKS) & MARKS_AGE);
}

/* A major collection ends with a sweep that looks incremental but keeps no position. When a real
 * incremental sweep has no position it has finished, and left every object new and white. */
static bool in_sweep_to_old(const void *global) {
    if (read_byte(global, GLOBAL_PHASE) != PHASE_SWEEP ||
        read_pointer(global, GLOBAL_SWEEP_POSITION))
        return false;
    unsigned marks = read_byte(read_pointer(global, GLOBAL_OBJECTS), OBJECT_MARKS);
    return (marks & (MARKS_AGE | MARKS_COLOUR)) != read_byte(global, GLOBAL_WHITE);
}

bool vm_collecting(const lua_State *thread) {
    const void *global = read_pointer(thread, THREAD_GLOBAL);
    unsigned phase = read_byte(global, GLOBAL_PHASE);
    if (phase == PHASE_ATOMIC || (vm_release >= 3 && read_byte(global, GLOBAL_IN_STEP)))
        return true;
    if (read_byte(global, GLOBAL_GENERATIONAL))
        return in_generational_collection(global);
    /* After a bad major collection, each step is a whole cycle. */
    if (read_word(global, GLOBAL_LAST_BAD_COLLECTION))
        return phase != PHASE_PAUSE && phase != PHASE_FINALIZE;
    return in_sweep_to_old(global);
}

bool vm_between_collector_steps(const Interrupt *interrupt) {
    return is_collector_code(interrupt->instruction);
}

bool vm_collector_on_stack(const Interrupt *interrupt) {
    enum { REACH = 512 };
    for (const uintptr_t *slot = interrupt->stack;
         slot < interrupt->stack_end && slot < interrupt->stack + REACH; slot++) {
        if (leads_to_collector(read_doubtful(slot, 0)))
            return true;
    }
    return is_collector_code(interrupt->instruction);
}

bool vm_closing(const lua_State *thread) {
    const void *global = read_pointer(thread, THREAD_GLOBAL);
    return vm_release >= 4 && read_byte(global, GLOBAL_STOP_FLAGS) & STOP_CLOSING;
}
