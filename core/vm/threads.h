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

void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain);

/* Whether a thread of any state is running on this OS thread. */
bool vm_any_thread_runs(const Interrupt *interrupt);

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
    for (size_t i = 0; i < count; i++) {
        if (read_word(memory->chain.threads[i], vm_layout.thread_error_jump) !=
            memory->error_jumps[i])
            return false;
    }
    const lua_State *last = count ? memory->chain.threads[count - 1] : NULL;
    return last && (vm_runs_bytecode(last) || vm_runs_plain_builtin(last, NULL));
}

/* Tells apart stacks that differ in their innermost `depth` functions, or `by_line` in where the
 * innermost Lua function is. No stack in the chain may be moving. */
uint64_t vm_stack_digest(const Chain *chain, size_t depth, bool by_line);
