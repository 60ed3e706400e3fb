/* Lua keeps no pointer to the running coroutine. But a thread that is running or resuming has an
 * error jump buffer on the C stack, and each thread's buffer lies below its resumer's. */
#include "core/vm/threads.h"

#include "core/vm/calibrate.h"
#include "core/vm/frames.h"

/* How far a protected call keeps its thread from its return address, in words. */
enum { NEIGHBOURHOOD = 32 };

/* Within so many words below a jump buffer lies the return address of its own protected call. */
enum { REST_OF_OWN_FRAME = 12 };

typedef struct {
    const Interrupt *interrupt;
    uintptr_t global;
    const uintptr_t *limit; /* the innermost jump buffer so far */
} Search;

static const uintptr_t *error_jump(const void *thread) {
    return (const uintptr_t *)read_doubtful(thread, vm_layout.thread_error_jump);
}

static bool within_search(const Search *search, const uintptr_t *address) {
    return address >= search->interrupt->stack && address < search->limit;
}

/* `word` may be any number at all. */
static bool is_inner_thread(const Search *search, uintptr_t word) {
    const Interrupt *interrupt = search->interrupt;
    const void *thread = (const void *)word;
    bool on_stack = word >= (uintptr_t)interrupt->stack && word < (uintptr_t)interrupt->stack_end;
    return vm_could_be_address(word) && !on_stack &&
           interrupt->probe(field_at(thread, THREAD_GLOBAL), (uint32_t)search->global) ==
               PROBE_EQUAL &&
           vm_readable(interrupt, thread, vm_layout.thread_size) &&
           read_doubtful(thread, THREAD_GLOBAL) == search->global &&
           (uint8_t)read_doubtful(thread, OBJECT_TAG) == TAG_THREAD &&
           within_search(search, error_jump(thread));
}

/* coroutine.resume and coroutine.close hold the thread as their argument, wrap as its upvalue. */
static lua_State *held_by_frame(const Search *search, lua_State *resumer) {
    Value held[2];
    vm_top_operands(resumer, search->interrupt, held);
    for (size_t i = 0; i < 2; i++) {
        if (vm_type(held[i]) == LUA_TTHREAD && is_inner_thread(search, (uintptr_t)held[i].pointer))
            return (lua_State *)held[i].pointer;
    }
    return NULL;
}

static lua_State *kept_near(const Search *search, const uintptr_t *return_address) {
    for (int step = 2; step < 2 * NEIGHBOURHOOD; step++) {
        const uintptr_t *slot = return_address + (step % 2 ? -(step / 2) : step / 2);
        if (within_search(search, slot) && is_inner_thread(search, read_doubtful(slot, 0)))
            return (lua_State *)read_doubtful(slot, 0);
    }
    return NULL;
}

/* A C host keeps its coroutines wherever it likes, so look for the outermost protected call below
 * the limit. Probing costs a system call, which is why only its neighbours are tried. */
static lua_State *found_on_c_stack(const Search *search) {
    bool at_a_buffer = search->limit != search->interrupt->stack_end;
    const uintptr_t *slot = search->limit - (at_a_buffer ? REST_OF_OWN_FRAME : 0);
    while (slot > search->interrupt->stack) {
        lua_State *thread =
            is_protected_return(read_doubtful(--slot, 0)) ? kept_near(search, slot) : NULL;
        if (thread)
            return thread;
    }
    return NULL;
}

void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain) {
    Search search = {interrupt, read_word(main, THREAD_GLOBAL), interrupt->stack_end};
    chain->count = 0;
    if (error_jump(main) && !within_search(&search, error_jump(main)))
        return; /* another OS thread is running the state */
    for (lua_State *thread = main; thread && chain->count < VM_MAX_CHAIN;) {
        if (vm_has_frames(thread))
            chain->threads[chain->count++] = thread;
        if (vm_runs_bytecode(thread))
            return;
        if (error_jump(thread))
            search.limit = error_jump(thread);
        lua_State *held = held_by_frame(&search, thread);
        thread = held ? held : found_on_c_stack(&search);
    }
}
