/* Checks call frames and the collector, from inside calls, hooks, finalizers and the allocator. */
#include "core/vm/probe/checks.h"

/* Has its first argument called by a tail-called vararg function, with the rest as the varargs. */
static const char CALLER[] = "local callee = ...\n"
                             "local function caller(first, ...)\n"
                             "  callee(42)\n"
                             "  return ...\n"
                             "end\n"
                             "return caller(...)";

/* The top frame, and the one that has called it. */
static bool read_two_frames(const lua_State *L, Frame frames[2]) {
    FrameWalk walk = vm_walk_thread(L);
    return vm_next_frame(&walk, &frames[0]) && vm_next_frame(&walk, &frames[1]);
}

static bool is_under_caller(lua_State *L) {
    Frame frames[2];
    const Frame *caller = &frames[1];
    return read_two_frames(L, frames) && frames[0].c_function && !frames[0].tail_called &&
           caller->proto && caller->tail_called && !caller->in_hook && !caller->in_finalizer &&
           !vm_is_finalizing(L) && vm_proto_line(caller->proto, caller->pc) == 3 &&
           scratch_extent(caller->call) == CALL_SIZE &&
           read_pointer(frames[0].call, CALL_TOP) ==
               field_at(frames[0].slot, (size_t)(2 + LUA_MINSTACK) * VALUE_SIZE) &&
           read_pointer(caller->call, CALL_NEXT) == frames[0].call &&
           vm_function_code(vm_frame_register(caller, 0)) == frames[0].c_function &&
           read_byte(L, THREAD_HOOKS_ALLOWED) == 1 && read_byte(L, THREAD_STATUS) == lua_status(L);
}

static int inspect_and_yield(lua_State *L) {
    scratch_check(L, is_under_caller, "fields of a call frame");
    lua_pushnil(L);
    return lua_yield(L, 1);
}

static bool is_in_hook(lua_State *L) {
    FrameWalk walk = vm_walk_thread(L);
    Frame frame;
    return vm_next_frame(&walk, &frame) && frame.in_hook && !vm_runs_bytecode(L) &&
           !read_byte(L, THREAD_HOOKS_ALLOWED);
}

static void inspect_hook(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    scratch_check(L, is_in_hook, "flags of a call frame");
}

bool check_frames(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    if (luaL_loadstring(thread, CALLER) != LUA_OK)
        return false;
    lua_pushcfunction(thread, inspect_and_yield);
    lua_pushnil(thread);
    lua_sethook(thread, inspect_hook, LUA_MASKLINE, 0);
    return lua_resume(thread, L, 2, &(int){0}) == LUA_YIELD && is_under_caller(thread);
}

/* The allocator is about to move or free the stack. */
static bool note_where_frames_point(lua_State *thread) {
    const void *function = read_pointer(top_call(thread), CALL_FUNCTION);
    vm_measured.frees_stack_early =
        scratch_is_resizing() && function == read_pointer(thread, THREAD_STACK);
    return true;
}

bool check_stack_growth(lua_State *L) {
    enum { MANY_SLOTS = 200 };
    lua_State *thread = lua_newthread(L);
    scratch_watch(thread, read_pointer(thread, THREAD_STACK), note_where_frames_point);
    return lua_checkstack(thread, MANY_SLOTS) && scratch_end_watch();
}

static bool is_in_finalizer(lua_State *L) {
    Frame frames[2];
    vm_measured.collects_in_finalizers = lua_gc(L, LUA_GCISRUNNING, 0) >= 0;
    return read_two_frames(L, frames) && !frames[0].in_finalizer && frames[1].in_finalizer &&
           vm_is_finalizing(L);
}

static int inspect_finalizer(lua_State *L) {
    scratch_check(L, is_in_finalizer, "flags of a call frame");
    return 0;
}

static bool tells_dead_from_live(lua_State *L) {
    return vm_is_dead(L, scratch_watched_block()) && !vm_is_dead(L, vm_registry(L).pointer) &&
           (read_byte(scratch_watched_block(), OBJECT_MARKS) & MARKS_WHITES) ==
               (read_byte(global_of(L), GLOBAL_WHITE) ^ MARKS_WHITES) &&
           (vm_hides_collector_steps() || vm_collecting(L));
}

/* Lua has two whites, and each cycle swaps them. */
bool check_collector(lua_State *L) {
    push_finalized(L, inspect_finalizer);
    lua_pop(L, 1);
    return check_when_freed(L, LUA_GCCOLLECT, tells_dead_from_live) && !vm_collecting(L) &&
           check_when_freed(L, LUA_GCCOLLECT, tells_dead_from_live) &&
           check_when_freed(L, LUA_GCSTEP, tells_dead_from_live);
}
