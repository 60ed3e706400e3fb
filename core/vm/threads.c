/* Lua keeps no pointer to the running coroutine. But a thread that is running or resuming has an
 * error jump buffer on the C stack, and each thread's buffer lies below its resumer's. */
#include "core/vm/threads.h"

#include "core/vm/landmarks.h"

/* A protected call keeps its lua_State pointer within this many words of its return address, unless
 * it is where calibration saw it. */
enum { NEIGHBOURHOOD = 32 };

enum { MOST_KNOWN = 1 << 18 };

static uintptr_t error_jump(const void *thread) {
    return protects_while_suspended(thread) ? 0 : read_doubtful(thread, THREAD_ERROR_JUMP);
}

static bool is_on_stack(const Interrupt *interrupt, uintptr_t address) {
    return address >= (uintptr_t)interrupt->stack && address < (uintptr_t)interrupt->stack_end;
}

static size_t thread_size(void) {
    return vm_measured.thread_block - vm_measured.thread_offset;
}

/* The caller has already probed one field, so only a thread that spans two pages needs more. */
static bool is_whole_thread(const Interrupt *interrupt, const void *thread) {
    bool on_one_page = (uintptr_t)thread % SMALLEST_PAGE + thread_size() <= SMALLEST_PAGE;
    return (on_one_page || vm_readable(interrupt, thread, thread_size())) &&
           read_doubtful_byte(thread, OBJECT_TAG) == TAG_THREAD;
}

/* `word` may be any address at all. */
static bool is_thread_of_state(const ThreadScan *scan, uintptr_t word) {
    uint32_t verdict = scan->known ? map_get(scan->known, word) : NO_ID;
    if (verdict != NO_ID)
        return verdict;
    const void *thread = (const void *)word;
    verdict = scan->interrupt->probe(field_at(thread, THREAD_GLOBAL), (uint32_t)scan->global) ==
                  PROBE_EQUAL &&
              is_whole_thread(scan->interrupt, thread) &&
              read_doubtful(thread, THREAD_GLOBAL) == scan->global;
    if (scan->known && scan->known->count == MOST_KNOWN)
        map_free(scan->known);
    if (scan->known)
        map_put(scan->known, word, verdict);
    return verdict;
}

/* Another state's memory may be freed at any moment, so nothing is read until a probe has shown
 * that the thread is running here. */
static bool owns_buffer(const ThreadScan *scan, uintptr_t word, uintptr_t buffer) {
    const Interrupt *interrupt = scan->interrupt;
    if (!vm_could_be_address(word) ||
        (interrupt->extent == EXTENT_EXACT && is_on_stack(interrupt, word)))
        return false;
    const void *thread = (const void *)word;
    bool readable = scan->known ? is_thread_of_state(scan, word)
                                : interrupt->probe(field_at(thread, THREAD_ERROR_JUMP),
                                                   (uint32_t)buffer) == PROBE_EQUAL &&
                                      is_whole_thread(interrupt, thread);
    return readable && error_jump(thread) == buffer;
}

static lua_State *owner_at(const ThreadScan *scan, uintptr_t place, uintptr_t buffer) {
    uintptr_t word =
        is_on_stack(scan->interrupt, place) ? read_doubtful((const void *)place, 0) : 0;
    return owns_buffer(scan, word, buffer) ? (lua_State *)word : NULL;
}

/* Probing costs a system call, which is why only the return address's neighbours are tried. */
static lua_State *owner_of(const ThreadScan *scan, const ProtectedCaller *caller,
                           uintptr_t anchor) {
    uintptr_t buffer = anchor + caller->to_buffer;
    lua_State *thread = owner_at(scan, anchor + caller->to_thread, buffer);
    for (int step = 2; !thread && step < 2 * NEIGHBOURHOOD; step++) {
        intptr_t words = step % 2 ? -(step / 2) : step / 2;
        thread = owner_at(scan, (uintptr_t)(scan->slot + words), buffer);
    }
    return thread;
}

/* A jump buffer's first word points to the same thread's enclosing buffer, which is skipped. */
static lua_State *thread_at_slot(ThreadScan *scan) {
    for (size_t i = 0; i < COUNT_OF(vm_landmarks.protected_callers); i++) {
        const ProtectedCaller *caller = &vm_landmarks.protected_callers[i];
        uintptr_t anchor = callers_anchor(scan->slot);
        uintptr_t buffer = anchor + caller->to_buffer;
        if (!is_within(caller->code, read_doubtful(scan->slot, 0)) || anchor % sizeof anchor ||
            buffer < (uintptr_t)scan->slot || buffer >= (uintptr_t)scan->end)
            continue;
        lua_State *thread = buffer == scan->outer_buffer ? NULL : owner_of(scan, caller, anchor);
        if (thread || buffer == scan->outer_buffer) {
            scan->outer_buffer = read_doubtful((const void *)buffer, 0);
            return thread;
        }
    }
    return NULL;
}

lua_State *vm_next_running_thread(ThreadScan *scan) {
    for (const uintptr_t *slot = scan->slot, *end = scan->end; slot < end; slot++) {
        if (!is_protected_return(read_doubtful(slot, 0)))
            continue;
        scan->slot = slot;
        lua_State *thread = thread_at_slot(scan);
        scan->slot++;
        if (thread)
            return thread;
    }
    scan->slot = scan->end;
    return NULL;
}

bool vm_state_exists(const lua_State *main, Probe (*probe)(const void *, uint32_t)) {
    const void *global = field_at(main, -(size_t)vm_measured.main_from_global);
    return probe(field_at(main, THREAD_GLOBAL), (uint32_t)(uintptr_t)global) == PROBE_EQUAL &&
           probe(global, 0) != PROBE_UNREADABLE;
}

MainWhereabouts vm_main_whereabouts(const lua_State *main, const Interrupt *interrupt) {
    uintptr_t buffer = error_jump(main);
    if (buffer)
        return is_on_stack(interrupt, buffer) || within_bounds(interrupt->thread_stack, buffer)
                   ? MAIN_HERE
                   : MAIN_ELSEWHERE;
    return read_doubtful(main, THREAD_CALL) == (uintptr_t)main + THREAD_BASE_CALL
               ? MAIN_IDLE
               : MAIN_UNPROTECTED;
}

static bool is_in_chain(const Chain *chain, const void *thread) {
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->threads[i] == thread)
            return true;
    }
    return false;
}

/* coroutine.resume and coroutine.close hold the thread as their argument, wrap as its upvalue. It
 * must be running, and on one stack its buffer must lie below its resumer's. */
static lua_State *resumed_by(const ThreadScan *scan, const lua_State *resumer) {
    Value held[2];
    vm_top_operands(resumer, scan->interrupt, held);
    for (size_t i = 0; i < 2; i++) {
        uintptr_t word = (uintptr_t)held[i].pointer;
        if (vm_type(held[i]) != LUA_TTHREAD || !vm_could_be_address(word) ||
            !is_thread_of_state(scan, word))
            continue;
        uintptr_t inner = error_jump(held[i].pointer);
        uintptr_t outer = error_jump(resumer);
        if (is_on_stack(scan->interrupt, outer)
                ? is_on_stack(scan->interrupt, inner) && inner < outer
                : inner && (is_on_stack(scan->interrupt, inner) || inner < outer))
            return (lua_State *)held[i].pointer;
    }
    return NULL;
}

/* A C host keeps its coroutines wherever it likes, so they are looked for on the C stack. Where its
 * end is unknown, a thread further up may be another fiber's, so it counts only if it is seen to
 * resume the last one found. */
static void add_threads_on_stack(ThreadScan *scan, Chain *chain) {
    size_t first = chain->count;
    for (lua_State *thread;
         chain->count < VM_MAX_CHAIN && (thread = vm_next_running_thread(scan));) {
        if (read_word(thread, THREAD_GLOBAL) != scan->global || is_in_chain(chain, thread) ||
            !vm_has_frames(thread))
            continue;
        if (scan->interrupt->extent != EXTENT_EXACT && chain->count > first &&
            resumed_by(scan, thread) != chain->threads[chain->count - 1])
            break;
        chain->threads[chain->count++] = thread;
    }
    for (size_t outer = first, inner = chain->count; outer + 1 < inner; outer++) {
        lua_State *thread = chain->threads[--inner];
        chain->threads[inner] = chain->threads[outer];
        chain->threads[outer] = thread;
    }
}

/* Follows the resumers that Lua can see, from the main thread inward. Returns true if that ends at
 * the running thread; otherwise `scan` is limited to the C stack below the last one's jump
 * buffer. */
static bool add_resumers(ThreadScan *scan, lua_State *main, Chain *chain) {
    for (lua_State *thread = main; thread && chain->count < VM_MAX_CHAIN;
         thread = resumed_by(scan, thread)) {
        bool on_stack = is_on_stack(scan->interrupt, error_jump(thread));
        if (vm_has_frames(thread))
            chain->threads[chain->count++] = thread;
        if (vm_runs_bytecode(thread) ||
            (on_stack && vm_runs_plain_builtin(thread, scan->interrupt)))
            return true;
        if (on_stack)
            scan->end = (const uintptr_t *)error_jump(thread);
    }
    return false;
}

static void find_chain(lua_State *main, const Interrupt *interrupt, Map *known, Chain *chain) {
    ThreadScan scan = vm_scan_threads(interrupt);
    scan.global = read_word(main, THREAD_GLOBAL);
    scan.known = known;
    chain->count = 0;
    if (add_resumers(&scan, main, chain))
        return;
    size_t resumers = chain->count;
    add_threads_on_stack(&scan, chain);
    /* The main thread is parked on a fiber, and has nothing to do with this code. */
    if (chain->count == resumers && scan.end == interrupt->stack_end &&
        vm_main_whereabouts(main, interrupt) == MAIN_ELSEWHERE)
        chain->count = 0;
}

void vm_find_chain(lua_State *main, const Interrupt *interrupt, Chain *chain) {
    find_chain(main, interrupt, NULL, chain);
}

void vm_refind_chain(lua_State *main, const Interrupt *interrupt, bool remember,
                     ChainMemory *memory) {
    map_use_pages(&memory->known);
    find_chain(main, interrupt, remember ? &memory->known : NULL, &memory->chain);
    for (size_t i = 0; i < memory->chain.count; i++)
        memory->error_jumps[i] = error_jump(memory->chain.threads[i]);
}

void vm_chain_note_thread(ChainMemory *memory, const void *thread, bool exists) {
    map_replace(&memory->known, (uintptr_t)thread, exists);
    memory->chain.count = exists ? memory->chain.count : 0;
}
