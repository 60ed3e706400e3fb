/* Places in the interpreter's machine code and on its C stack, which calibration finds at load. All
 * is safe in a signal handler. */
#pragma once

#include "core/base/map.h"
#include "core/os/cpu.h"

typedef struct {
    uintptr_t start;
    uintptr_t size;
} CodeRange;

/* Offsets are in bytes from the callers_anchor of its return address. */
typedef struct {
    CodeRange code;
    uintptr_t to_buffer;
    uintptr_t to_thread; /* where it was seen to keep its lua_State */
} ProtectedCaller;

enum { COLLECTOR_DEPTH = 4 };

typedef struct {
    /* The functions that hold an error jump buffer. There is one, unless the compiler inlined it,
     * as it may when Lua is built as C++. */
    ProtectedCaller protected_callers[3];

    CodeRange collector_loops[2 * COLLECTOR_DEPTH]; /* of a whole collection, and of a step */
    CodeRange collector_entry;                      /* lua_gc */
    CodeRange all_collector_code;                   /* spans those, and other code too */
    Map c_call_sites;         /* where a C function or a continuation returns to */
    CodeRange interpreter;    /* the main loop */
    size_t interpreter_frame; /* how many words of C stack that takes */
    bool incomplete;          /* for lack of unwind tables */
} Landmarks;

#pragma GCC visibility push(hidden)
extern Landmarks vm_landmarks;
#pragma GCC visibility pop

static inline bool is_within(CodeRange range, uintptr_t address) {
    return code_address(address) - range.start < range.size;
}

/* Whether `word` is a return address that a protected call or a resume leaves on the C stack. */
static inline bool is_protected_return(uintptr_t word) {
    const ProtectedCaller *callers = vm_landmarks.protected_callers;
    return is_within(callers[0].code, word) || is_within(callers[1].code, word) ||
           is_within(callers[2].code, word);
}

static inline bool returns_from_c_function(uintptr_t address) {
    return map_get(&vm_landmarks.c_call_sites, address) != NO_ID;
}

/* Whether a native address is in the loops that drive the incremental collector. */
bool is_collector_code(uintptr_t address);

/* Whether the address is in those loops, or in lua_gc. */
static inline bool leads_to_collector(uintptr_t address) {
    return is_within(vm_landmarks.all_collector_code, address) &&
           (is_within(vm_landmarks.collector_entry, address) || is_collector_code(address));
}
