/* What the global state of Lua 5.4 and 5.5 shows of the collector. */
#pragma once

#include "core/vm/layout/common.h"

/* Between collections the generational collector rests in the mark phase, and its survivors are
 * older than new. A major collection starts by making every object new again. */
static inline bool in_generational_collection(const void *global) {
    if (read_byte(global, GLOBAL_PHASE) != PHASE_MARK)
        return true;
    const void *survivor = read_pointer(global, GLOBAL_SURVIVORS);
    return !survivor || !(read_byte(survivor, OBJECT_MARKS) & MARKS_AGE);
}

/* A major collection ends with a sweep that looks incremental but keeps no position. When a real
 * incremental sweep has no position it has finished, and left every object new and white. */
static inline bool in_sweep_to_old(const void *global) {
    if (read_byte(global, GLOBAL_PHASE) != PHASE_SWEEP ||
        read_pointer(global, GLOBAL_SWEEP_POSITION))
        return false;
    unsigned marks = read_byte(read_pointer(global, GLOBAL_OBJECTS), OBJECT_MARKS);
    return (marks & (MARKS_AGE | MARKS_WHITES)) != read_byte(global, GLOBAL_WHITE);
}

static inline bool collector_shows_work(const void *global) {
    if (read_byte(global, GLOBAL_PHASE) == PHASE_ATOMIC ||
        (GLOBAL_IN_STEP != 0 && read_byte(global, GLOBAL_IN_STEP)))
        return true;
    return read_byte(global, GLOBAL_MODE) == MODE_GENERATIONAL ? in_generational_collection(global)
                                                               : in_sweep_to_old(global);
}
