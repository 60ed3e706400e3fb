/* Finds states and threads in another process's memory, with no help from symbols. */
#pragma once

#include "core/vm/frames.h"

/* Chooses the nth layout of this version, as facts_choose does, with the sizes that go with it. */
bool vm_use_layout(size_t nth);

/* Whether the layout in use may be that of a release, such as 6 for 5.4.6. */
static inline bool vm_layout_may_be_of(int release) {
    return release < 0 || (int)FIRST_RELEASE <= release;
}

enum { VM_THREAD_HEAD = 64 };

/* Visits the addresses, in a stretch of copied memory, that look as if a main thread began there.
 * Needs no walk. Only those that begin before `size` count, but VM_THREAD_HEAD bytes more are read.
 */
void vm_each_likely_main(const char *copy, uintptr_t address, size_t size,
                         void (*visit)(void *context, uintptr_t main), void *context);

/* The global state of what looks like a thread, else NULL. Any address will do. */
const void *vm_global_if_thread(const void *address);

/* Whether a global state is open, has the layout in use, and is the program's own. */
bool vm_is_open_state(const void *global);

static inline const lua_State *vm_main_of(const void *global) {
    return field_at(global, (size_t)vm_measured.main_from_global);
}

/* Where on some C stack a running or resuming thread has its jump buffer; else 0. */
static inline uintptr_t vm_jump_buffer(const lua_State *thread) {
    return protects_while_suspended(thread) ? 0 : read_word(thread, THREAD_ERROR_JUMP);
}

/* LUA_OK, LUA_YIELD, or the error that it has died of. */
static inline int vm_thread_status(const lua_State *thread) {
    return read_byte(thread, THREAD_STATUS);
}

/* The function of a coroutine that has not been resumed yet; else nil. */
Value vm_function_to_start(const lua_State *thread);

/* Finds what else a walk of the whole heap needs to know. */
void vm_measure_for_capture(const lua_State *main);
