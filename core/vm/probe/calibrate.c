#include "core/vm/probe/calibrate.h"

#include "core/os/own_frames.h"
#include "core/vm/landmarks.h"
#include "core/vm/objects.h"
#include "core/vm/probe/learn_builtins.h"

typedef struct {
    uintptr_t error_jump;
    OwnFrame holder; /* the outermost frame that starts below the jump buffer */
    uintptr_t top;   /* of that frame; 0 if the unwinder gave up before it got there */
} Search;

static bool visit_frame(void *context, OwnFrame frame) {
    Search *search = context;
    if (frame.bottom > search->error_jump)
        search->top = frame.bottom;
    else
        search->holder = frame;
    return !search->top;
}

/* Each lookup searches the unwind tables, so the end is found by bisection. */
static CodeRange function_around(uintptr_t return_address) {
    uintptr_t start = own_function_around(return_address);
    uintptr_t end = return_address;
    for (uintptr_t step = 1 << 20; start && step; step /= 2) {
        if (own_function_around(end + step) == start)
            end += step;
    }
    return (CodeRange){start, start ? end + 1 - start : 0};
}

/* The return address is in the frame below, at its top or further down. */
static const uintptr_t *slot_of_return(OwnFrame frame) {
    const uintptr_t *slot = (const uintptr_t *)frame.bottom - 1;
    while (slot > (const uintptr_t *)&frame &&
           code_address(read_doubtful(slot, 0)) != frame.address)
        slot--;
    return slot;
}

/* A caller may keep the first word above a frame for its first argument. */
static uintptr_t outermost_copy(const Search *search, const lua_State *L) {
    uintptr_t place = search->top;
    while (place > search->holder.bottom && read_doubtful((const void *)place, 0) != (uintptr_t)L)
        place -= sizeof place;
    return place;
}

static ProtectedCaller describe_holder(const Search *search, const lua_State *L) {
    enum { LARGEST_FRAME = 4096 };
    uintptr_t anchor = search->top ? callers_anchor(slot_of_return(search->holder)) : 0;
    if (!anchor || search->top - anchor > LARGEST_FRAME)
        return (ProtectedCaller){0};
    return (ProtectedCaller){function_around(search->holder.address), search->error_jump - anchor,
                             outermost_copy(search, L) - anchor};
}

static int note_protected_return(lua_State *L) {
    Search search = {.error_jump = read_word(L, THREAD_ERROR_JUMP)};
    own_frames_visit(visit_frame, &search);
    ProtectedCaller found = describe_holder(&search, L);
    vm_landmarks.incomplete |= !found.code.size;
    for (size_t i = 0; found.code.size && i < COUNT_OF(vm_landmarks.protected_callers); i++) {
        ProtectedCaller *known = &vm_landmarks.protected_callers[i];
        if (!known->code.size)
            *known = found;
        if (known->code.start == found.code.start && known->to_buffer == found.to_buffer)
            break;
    }
    return 0;
}

static int after_error(lua_State *L, int status, lua_KContext context) {
    (void)status;
    (void)context;
    return note_protected_return(L);
}

/* A coroutine that has caught an error runs on under another protected call. */
static int probe_coroutine(lua_State *L) {
    note_protected_return(L);
    lua_pushnil(L);
    lua_pcallk(L, 0, 0, 0, 0, after_error);
    return 0;
}

static int note_call_site(lua_State *L) {
    (void)L;
    map_put(&vm_landmarks.c_call_sites, (uintptr_t)__builtin_return_address(0), 0);
    return 0;
}

static int note_continuation_site(lua_State *L, int status, lua_KContext context) {
    (void)L, (void)status, (void)context;
    map_put(&vm_landmarks.c_call_sites, (uintptr_t)__builtin_return_address(0), 0);
    return 0;
}

static int yield_and_continue(lua_State *L) {
    return lua_yieldk(L, 0, 0, note_continuation_site);
}

static int call_and_continue(lua_State *L) {
    lua_pushcfunction(L, yield_and_continue);
    lua_callk(L, 0, 0, 0, note_continuation_site);
    return 0;
}

static void note_call_sites(lua_State *L) {
    for (int upvalues = 0; upvalues < 2; upvalues++) {
        luaL_loadstring(L, "local f = ... f() for _ in f do end return f()");
        lua_settop(L, lua_gettop(L) + upvalues);
        lua_pushcclosure(L, note_call_site, upvalues);
        lua_call(L, 1, 0);
    }
    lua_State *coroutine = lua_newthread(L);
    lua_pushcfunction(coroutine, call_and_continue);
    while (lua_resume(coroutine, L, 0, &(int){0}) == LUA_YIELD) {
    }
}

/* Return addresses, from the innermost out to the function that keeps this on its stack. */
typedef struct {
    uintptr_t addresses[16];
    size_t count;
} Trace;

static bool add_frame(void *context, OwnFrame frame) {
    Trace *trace = context;
    if (frame.bottom > (uintptr_t)trace || trace->count == COUNT_OF(trace->addresses))
        return false;
    trace->addresses[trace->count++] = frame.address;
    return true;
}

/* Traces the allocator's callers as a sweep frees `garbage`. */
typedef struct {
    lua_Alloc allocate;
    void *ud;
    const void *garbage;
    Trace trace;
} Sweep;

static void *watch_sweep(void *ud, void *block, size_t old_size, size_t size) {
    Sweep *sweep = ud;
    if (block && block == sweep->garbage && !sweep->trace.count)
        own_frames_visit(add_frame, &sweep->trace);
    return sweep->allocate(sweep->ud, block, old_size, size);
}

/* The two innermost frames free any block, and the two outermost are lua_gc's and ours. */
__attribute__((noinline)) static void note_collector_code(lua_State *L, int what,
                                                          CodeRange ranges[COLLECTOR_DEPTH]) {
    enum { MOST_STEPS = 1000 };
    lua_gc(L, LUA_GCCOLLECT, 0);
    lua_newtable(L);
    Sweep sweep = {.garbage = lua_topointer(L, -1)};
    lua_pop(L, 1);
    sweep.allocate = lua_getallocf(L, &sweep.ud);
    lua_setallocf(L, watch_sweep, &sweep);
    for (int step = 0; !sweep.trace.count && step < MOST_STEPS; step++)
        lua_gc(L, what, NO_GC_ARGUMENT);
    lua_setallocf(L, sweep.allocate, sweep.ud);
    for (size_t i = 0; i < COLLECTOR_DEPTH && i + 4 < sweep.trace.count; i++)
        ranges[i] = function_around(sweep.trace.addresses[sweep.trace.count - 3 - i]);
    if (sweep.trace.count > 2)
        vm_landmarks.collector_entry =
            function_around(sweep.trace.addresses[sweep.trace.count - 2]);
}

static void span_collector_code(void) {
    uintptr_t start = vm_landmarks.collector_entry.start;
    uintptr_t end = start + vm_landmarks.collector_entry.size;
    for (size_t i = 0; i < COUNT_OF(vm_landmarks.collector_loops); i++) {
        CodeRange loop = vm_landmarks.collector_loops[i];
        start = loop.size && loop.start < start ? loop.start : start;
        end = loop.start + loop.size > end ? loop.start + loop.size : end;
    }
    vm_landmarks.all_collector_code = (CodeRange){start, end - start};
}

/* The return addresses between a C function and the C code that has had it called. */
typedef struct {
    uintptr_t position; /* of the function's frame */
    Trace trace;
} Callers;

static int note_callers(lua_State *L) {
    Callers *callers = lua_touserdata(L, 1);
    callers->position = (uintptr_t)__builtin_frame_address(0);
    own_frames_visit(add_frame, &callers->trace);
    return 0;
}

static bool is_in_trace(const Trace *trace, CodeRange function) {
    for (size_t i = 0; i < trace->count; i++) {
        if (is_within(function, trace->addresses[i]))
            return true;
    }
    return false;
}

/* Calls a C function once from C and once from Lua code. The main loop is the outermost function
 * that only the second trace has. */
__attribute__((noinline)) static void find_interpreter(lua_State *L) {
    Callers from_c = {0};
    Callers from_lua = {0};
    lua_pushcfunction(L, note_callers);
    lua_pushlightuserdata(L, &from_c);
    lua_call(L, 1, 0);
    luaL_loadstring(L, "local note, callers = ... note(callers)");
    lua_pushcfunction(L, note_callers);
    lua_pushlightuserdata(L, &from_lua);
    lua_call(L, 2, 0);
    if (from_c.position > from_lua.position)
        vm_landmarks.interpreter_frame = (from_c.position - from_lua.position) / sizeof(uintptr_t);
    for (size_t i = 0; i < from_lua.trace.count; i++) {
        CodeRange function = function_around(from_lua.trace.addresses[i]);
        if (!is_in_trace(&from_c.trace, function))
            vm_landmarks.interpreter = function;
    }
}

static int run_probes(lua_State *L) {
    note_protected_return(L);
    lua_State *coroutine = lua_newthread(L);
    lua_pushcfunction(coroutine, probe_coroutine);
    if (lua_resume(coroutine, L, 0, &(int){0}) != LUA_OK)
        return lua_error(L);
    note_collector_code(L, LUA_GCCOLLECT, vm_landmarks.collector_loops);
    note_collector_code(L, LUA_GCSTEP, vm_landmarks.collector_loops + COLLECTOR_DEPTH);
    span_collector_code();
    find_interpreter(L);
    learn_builtins(L);
    note_call_sites(L);
    return 0;
}

bool calibrate(lua_State *scratch) {
    lua_pushcfunction(scratch, run_probes);
    return lua_pcall(scratch, 0, 0, 0) == LUA_OK;
}
