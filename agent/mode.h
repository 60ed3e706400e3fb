/* The modes of the command and of LPROF: cpu, wall, alloc and heap. */
#pragma once

#include "core/binding/settings.h"
#include "core/profile/export/writers.h"
#include "lheap/export/report.h"

/* The purpose of the mode that argument `index` names. */
static inline Purpose check_mode(lua_State *L, int index) {
    Span mode = span_of(luaL_checkstring(L, index));
    if (span_is(mode, "heap"))
        return FOR_WATCHED_HEAPS;
    return span_is(mode, "alloc") ? FOR_ALLOCATIONS : FOR_TIME;
}

/* The formats that can hold that mode's result. */
static inline FormatSet mode_formats(Purpose purpose) {
    if (purpose == FOR_WATCHED_HEAPS)
        return heap_formats(false);
    return profile_formats(
        &(ProfileFacts){.kind = purpose == FOR_ALLOCATIONS ? PROFILE_ALLOC : PROFILE_CPU});
}
