#include "core/vm/probe/calibrate.h"

#include "core/base/map.h"
#include "core/vm/layout.h"
#include "core/vm/probe/builtins.h"

#include <unwind.h>

enum { COLLECTOR_DEPTH = 4 };

CodeRange protected_callers[3];
static CodeRange collector_code[2 * COLLECTOR_DEPTH];
static Map call_sites;
static CodeRange collector_entry;
static bool calibration_failed;

typedef struct {
    uintptr_t error_jump;
    uintptr_t return_address;
    uintptr_t return_slot;
    bool passed_buffer; /* false if the unwinder gave up before it got there */
} Search;

/* Ends on the outermost frame that starts below the jump buffer: the one that holds it. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
    Search *search = context;
    search->passed_buffer = _Unwind_GetCFA(frame) > search->error_jump;
    if (search->passed_buffer)
        return _URC_END_OF_STACK;
    search->return_address = _Unwind_GetIP(frame);
    search->return_slot = _Unwind_GetCFA(frame) - sizeof(uintptr_t);
    return _URC_NO_REASON;
}

static CodeRange function_around(uintptr_t return_address) {
    enum { STEP = 8 };
    void *start = _Unwind_FindEnclosingFunction((void *)return_address);
    uintptr_t end = return_address + 1;
    while (start && _Unwind_FindEnclosingFunction((void *)(end + STEP)) == start)
        end += STEP;
    return (CodeRange){(uintptr_t)start, start ? end - (uintptr_t)start : 0};
}

static int note_protected_return(lua_State *L) {
    Search search = {.error_jump = read_word(L, vm_layout.thread_error_jump)};
    _Unwind_Backtrace(visit_frame, &search);
    CodeRange found =
        search.passed_buffer ? function_around(search.return_address) : (CodeRange){0};
    found.to_buffer = search.error_jump - search.return_slot;
    calibration_failed |= !found.size;
    for (size_t i = 0; found.size && i < COUNT_OF(protected_callers); i++) {
        if (!protected_callers[i].size)
            protected_callers[i] = found;
        if (memcmp(&protected_callers[i], &found, sizeof found) == 0)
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

bool returns_from_c_function(uintptr_t address) {
    return map_get(&call_sites, address) != NO_ID;
}

static int note_call_site(lua_State *L) {
    (void)L;
    map_put(&call_sites, (uintptr_t)__builtin_return_address(0), 0);
    return 0;
}

static int note_continuation_site(lua_State *L, int status, lua_KContext context) {
    (void)L, (void)status, (void)context;
    map_put(&call_sites, (uintptr_t)__builtin_return_address(0), 0);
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
    for (int results; lua_resume(coroutine, L, 0, &results) == LUA_YIELD;) {
    }
}

/* The return addresses between lua_gc's caller and the allocator, as a sweep frees `garbage`. */
typedef struct {
    lua_Alloc allocate;
    void *ud;
    const void *garbage;
    uintptr_t addresses[16];
    size_t count;
} Sweep;

static _Unwind_Reason_Code visit_sweep_frame(struct _Unwind_Context *frame, void *context) {
    Sweep *sweep = context;
    if (_Unwind_GetCFA(frame) > (uintptr_t)sweep || sweep->count == COUNT_OF(sweep->addresses))
        return _URC_END_OF_STACK;
    sweep->addresses[sweep->count++] = _Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

static void *watch_sweep(void *ud, void *block, size_t old_size, size_t size) {
    Sweep *sweep = ud;
    if (block && block == sweep->garbage && !sweep->count)
        _Unwind_Backtrace(visit_sweep_frame, sweep);
    return sweep->allocate(sweep->ud, block, old_size, size);
}

/* The two innermost frames free any block, and the two outermost are lua_gc's and ours. */
__attribute__((noinline)) static void note_collector_code(lua_State *L, int what,
                                                          CodeRange ranges[COLLECTOR_DEPTH]) {
    enum { WHOLE_CYCLE_IN_KIB = 1 << 16 };
    lua_gc(L, LUA_GCCOLLECT);
    lua_newtable(L);
    Sweep sweep = {.garbage = lua_topointer(L, -1)};
    lua_pop(L, 1);
    sweep.allocate = lua_getallocf(L, &sweep.ud);
    lua_setallocf(L, watch_sweep, &sweep);
    lua_gc(L, what, WHOLE_CYCLE_IN_KIB);
    lua_setallocf(L, sweep.allocate, sweep.ud);
    for (size_t i = 0; i < COLLECTOR_DEPTH && i + 4 < sweep.count; i++)
        ranges[i] = function_around(sweep.addresses[sweep.count - 3 - i]);
    if (sweep.count > 2)
        collector_entry = function_around(sweep.addresses[sweep.count - 2]);
}

bool leads_to_collector(uintptr_t address) {
    return address - collector_entry.start < collector_entry.size || is_collector_code(address);
}

bool calibration_is_whole(void) {
    return !calibration_failed;
}

bool is_collector_code(uintptr_t address) {
    for (size_t i = 0; i < COUNT_OF(collector_code); i++) {
        if (address - collector_code[i].start < collector_code[i].size)
            return true;
    }
    return false;
}

static int run_probes(lua_State *L) {
    note_protected_return(L);
    lua_State *coroutine = lua_newthread(L);
    int results;
    lua_pushcfunction(coroutine, probe_coroutine);
    if (lua_resume(coroutine, L, 0, &results) != LUA_OK)
        return lua_error(L);
    builtins_learn(L);
    note_call_sites(L);
    note_collector_code(L, LUA_GCCOLLECT, collector_code);
    note_collector_code(L, LUA_GCSTEP, collector_code + COLLECTOR_DEPTH);
    return 0;
}

bool calibrate(void) {
    lua_State *L = luaL_newstate();
    if (!L)
        return false;
    lua_pushcfunction(L, run_probes);
    bool done = lua_pcall(L, 0, 0, 0) == LUA_OK;
    lua_close(L);
    return done;
}
