/* Finds the Lua threads that are running on this OS thread. Safe in a signal handler. */
#pragma once

#include "core/base/map.h"
#include "core/vm/frames.h"

/* Lua's own limit on nested C calls keeps a chain of resumers shorter than this. */
enum { VM_MAX_CHAIN = 200 };

typedef struct {
    lua_State *threads[VM_MAX_CHAIN]; /* each resumed the next; the last one is running */
    size_t count;                     /* 0 when the host is outside Lua */
} Chain;

/* Goes through the threads, of any state, that are in a protected call or a resume on the stack. */
typedef struct {
    const Interrupt *interrupt;
    const uintptr_t *slot;
    const uintptr_t *end;
    uintptr_t outer_buffer; /* the last thread's enclosing jump buffer, which the scan skips */
    uintptr_t global;       /* with `known`, the one state to look for */
    Map *known;             /* may be NULL */
} ThreadScan;

static inline ThreadScan vm_scan_threads(const Interrupt *interrupt) {
    return (ThreadScan){interrupt, interrupt->stack, interrupt->stack_end};
}

/* Innermost first, and then NULL. */
lua_State *vm_next_running_thread(ThreadScan *scan);

/* Whether the memory of a state that the host may have dropped still looks like that state. */
bool vm_state_exists(const lua_State *main, Probe (*probe)(const void *, uint32_t));

typedef enum {
    MAIN_IDLE,
    MAIN_UNPROTECTED, /* in a bare lua_call, on any OS thread */
    MAIN_HERE,        /* on this stack, or under the fiber that this OS thread has switched to */
    MAIN_ELSEWHERE,
} MainWhereabouts;

/* Safe while another OS thread runs the state. */
MainWhereabouts vm_main_whereabouts(const lua_State *main, const Interrupt *interrupt);

/* No other OS thread may be running the state. */
void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain);

/* The rest is for the allocator, which asks far too often to search each time. */

/* A zeroed one is empty. */
typedef struct {
    Chain chain;
    uintptr_t error_jumps[VM_MAX_CHAIN];
    Map known; /* whether an address is a thread */
} ChainMemory;

/* With `remember`, the caller must report every thread that comes or goes. */
void vm_refind_chain(lua_State *main, const Interrupt *interrupt, bool remember,
                     ChainMemory *memory);
void vm_chain_note_thread(ChainMemory *memory, const void *thread, bool exists);

static inline bool vm_chain_still_runs(const ChainMemory *memory) {
    size_t count = memory->chain.count;
    if (!count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (read_word(memory->chain.threads[i], THREAD_ERROR_JUMP) != memory->error_jumps[i])
            return false;
    }
    const lua_State *last = memory->chain.threads[count - 1];
    return vm_runs_bytecode(last) || vm_runs_plain_builtin(last, NULL);
}
