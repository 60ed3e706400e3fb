/* Lua keeps no pointer to the running coroutine. But a thread that is running or resuming has an
 * error jump buffer on the C stack, and each thread's buffer lies below its resumer's. */
#include "core/vm/threads.h"

#include "core/vm/calibrate.h"

/* How far a protected call keeps its thread from its return address, in words. */
enum { NEIGHBOURHOOD = 32 };

enum { MOST_KNOWN = 1 << 18 };

/* Within so many words below a jump buffer lies the return address of its own protected call. */
enum { REST_OF_OWN_FRAME = 12 };

typedef struct {
    const Interrupt *interrupt;
    uintptr_t global;
    const uintptr_t *limit; /* the innermost jump buffer so far */
    Map *known;             /* may be NULL */
} Search;

static const uintptr_t *error_jump(const void *thread) {
    return (const uintptr_t *)read_doubtful(thread, vm_layout.thread_error_jump);
}

static bool within_search(const Search *search, const uintptr_t *address) {
    return address >= search->interrupt->stack && address < search->limit;
}

static bool probes_as_thread(const Search *search, const void *thread) {
    const Interrupt *interrupt = search->interrupt;
    return interrupt->probe(field_at(thread, THREAD_GLOBAL), (uint32_t)search->global) ==
               PROBE_EQUAL &&
           vm_readable(interrupt, thread, vm_layout.thread_size) &&
           read_doubtful(thread, THREAD_GLOBAL) == search->global &&
           (uint8_t)read_doubtful(thread, OBJECT_TAG) == TAG_THREAD;
}

static bool is_off_stack(const Interrupt *interrupt, uintptr_t word) {
    return vm_could_be_address(word) &&
           (word < (uintptr_t)interrupt->stack || word >= (uintptr_t)interrupt->stack_end);
}

/* `word` may be any number at all. */
static bool is_thread(const Search *search, uintptr_t word) {
    if (!is_off_stack(search->interrupt, word))
        return false;
    uint32_t verdict = search->known ? map_get(search->known, word) : NO_ID;
    if (verdict != NO_ID)
        return verdict;
    verdict = probes_as_thread(search, (const void *)word);
    if (search->known && search->known->count == MOST_KNOWN)
        map_free(search->known);
    if (search->known)
        map_put(search->known, word, verdict);
    return verdict;
}

static bool is_inner_thread(const Search *search, uintptr_t word) {
    return is_thread(search, word) && within_search(search, error_jump((const void *)word));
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

static void find_chain(lua_State *main, const Interrupt *interrupt, Map *known, Chain *chain) {
    Search search = {interrupt, read_word(main, THREAD_GLOBAL), interrupt->stack_end, known};
    chain->count = 0;
    if (error_jump(main) && !within_search(&search, error_jump(main)))
        return; /* another OS thread is running the state */
    for (lua_State *thread = main; thread && chain->count < VM_MAX_CHAIN;) {
        if (vm_has_frames(thread))
            chain->threads[chain->count++] = thread;
        if (vm_runs_bytecode(thread) || vm_runs_plain_builtin(thread, interrupt))
            return;
        if (error_jump(thread))
            search.limit = error_jump(thread);
        lua_State *held = held_by_frame(&search, thread);
        thread = held ? held : found_on_c_stack(&search);
    }
}

void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain) {
    find_chain(main, interrupt, NULL, chain);
}

/* Another state's memory may be freed at any moment, so it is only compared, never read. */
static bool has_thread_nearby(const Interrupt *interrupt, const uintptr_t *return_slot,
                              uintptr_t buffer) {
    for (const uintptr_t *slot = return_slot + 1;
         slot < return_slot + NEIGHBOURHOOD && slot < interrupt->stack_end; slot++) {
        uintptr_t word = read_doubtful(slot, 0);
        if (is_off_stack(interrupt, word) &&
            interrupt->probe((const void *)(word + vm_layout.thread_error_jump),
                             (uint32_t)buffer) == PROBE_EQUAL)
            return true;
    }
    return false;
}

bool vm_any_thread_runs(const Interrupt *interrupt) {
    for (const uintptr_t *slot = interrupt->stack, *end = interrupt->stack_end; slot < end;
         slot++) {
        /* A thread's stack ends with its thread-local storage, which may be megabytes of zeros. */
        uintptr_t word = read_doubtful(slot, 0);
        for (size_t i = 0; word && i < COUNT_OF(protected_callers); i++) {
            const CodeRange *caller = &protected_callers[i];
            if (word - caller->start < caller->size &&
                has_thread_nearby(interrupt, slot, (uintptr_t)slot + caller->to_buffer))
                return true;
        }
    }
    return false;
}

void vm_refind_chain(lua_State *main, const Interrupt *interrupt, bool remember,
                     ChainMemory *memory) {
    map_use_pages(&memory->known);
    find_chain(main, interrupt, remember ? &memory->known : NULL, &memory->chain);
    for (size_t i = 0; i < memory->chain.count; i++)
        memory->error_jumps[i] = (uintptr_t)error_jump(memory->chain.threads[i]);
}

void vm_chain_note_thread(ChainMemory *memory, const void *thread, bool exists) {
    MapSlot *slot = memory->known.count ? map_slot(&memory->known, (uintptr_t)thread) : NULL;
    if (slot && slot->id_plus_one)
        slot->id_plus_one = exists + 1U;
    memory->chain.count = exists ? memory->chain.count : 0;
}

uint64_t vm_stack_digest(const Chain *chain, size_t depth, bool by_line) {
    uint64_t digest = 1;
    uintptr_t counter = by_line ? 0 : 1;
    for (size_t i = chain->count; i-- > 0;) {
        const void *base = field_at(chain->threads[i], vm_layout.thread_base_call);
        for (const void *call = read_pointer(chain->threads[i], THREAD_CALL); call != base && depth;
             call = read_pointer(call, CALL_PREVIOUS), depth--) {
            Value function = vm_value_at(read_pointer(call, CALL_FUNCTION));
            unsigned flags = read_short(call, CALL_FLAGS);
            uintptr_t code = function.tag & TAG_COLLECTABLE
                                 ? read_word(function.pointer, CLOSURE_CODE)
                                 : (uintptr_t)function.pointer;
            if (!counter && !(flags & CALL_IS_C))
                counter = read_word(call, CALL_SAVED_PC);
            digest = (digest << 23 | digest >> 41) * 0x9E3779B97F4A7C15U +
                     (code ^ (uint64_t)(flags & vm_layout.call_in_finalizer) << 56);
        }
    }
    return hash_word(hash_word(0, digest), counter);
}
