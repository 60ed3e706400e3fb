/* Runs in a signal handler: no waiting, malloc, stdio or Lua API. */
#include "core/runtime/state/running.h"

#include "core/base/units.h"
#include "core/vm/collector.h"

/* How many states found on the stack are examined. A host may keep an array of all its states
 * there, but the running one is among those nearest the stack pointer. */
enum { MOST_MENTIONS = 4 };

/* Call between registry_begin_reading and registry_end_reading. */
static bool try_enter(Runtime *runtime, bool *busy) {
    if (runtime_try_enter(runtime))
        return true;
    runtime->tick_waits = true;
    *busy = true;
    return false;
}

Runtime *running_enter(uintptr_t main, bool *busy) {
    unsigned ticket = registry_begin_reading();
    Runtime *runtime = main ? registry_find(main) : NULL;
    if (runtime && !try_enter(runtime, busy))
        runtime = NULL;
    registry_end_reading(ticket);
    return runtime;
}

typedef struct {
    const Interrupt *interrupt;
    RunningStates states;
    const Runtime *seen[MOST_NESTED_STATES];
    size_t seen_count;
} Search;

static bool is_finished(const Search *search) {
    return search->seen_count == MOST_NESTED_STATES || search->seen_count >= registry_count();
}

static bool is_new(Search *search, const Runtime *runtime) {
    for (size_t i = 0; i < search->seen_count; i++) {
        if (search->seen[i] == runtime)
            return false;
    }
    search->seen[search->seen_count++] = runtime;
    return true;
}

static void keep_if(Search *search, Runtime *runtime, bool runs) {
    if (runs)
        search->states.runtimes[search->states.count++] = runtime;
    else
        runtime_leave(runtime);
}

/* Where the stack's end is unknown, what lies further up may be another OS thread's fiber. */
static void add_protected(Search *search) {
    bool exact = search->interrupt->extent == EXTENT_EXACT;
    ThreadScan scan = vm_scan_threads(search->interrupt);
    for (lua_State *thread; !is_finished(search) && (exact || !search->states.in_lua) &&
                            (thread = vm_next_running_thread(&scan));) {
        Runtime *runtime = registry_find((uintptr_t)vm_main_thread(thread));
        search->states.in_lua = true;
        if (runtime && (exact || runtime_is_on(runtime, search->interrupt->thread)) &&
            is_new(search, runtime) && try_enter(runtime, &search->states.some_busy))
            keep_if(search, runtime, runtime->main);
    }
}

/* A bare lua_call, or a collection that the host has asked for, leaves no jump buffer. Then the
 * evidence is that the state is this OS thread's, and that its address is on the stack. */
static bool works_unprotected(const Runtime *runtime, const Interrupt *interrupt, bool mentioned) {
    if (!runtime_state_exists(runtime))
        return false;
    MainWhereabouts whereabouts = vm_main_whereabouts(runtime->main, interrupt);
    if (whereabouts == MAIN_IDLE)
        return mentioned && vm_collector_on_stack(interrupt) &&
               (vm_hides_collector_steps() || vm_collecting(runtime->main));
    return whereabouts == MAIN_HERE || (whereabouts == MAIN_UNPROTECTED && mentioned);
}

/* Returns whether the word is the address of a state of this thread that was not seen before. */
static bool consider(Search *search, uintptr_t word, bool mentioned) {
    Runtime *runtime = vm_could_be_address(word) ? registry_find(word) : NULL;
    if (!runtime || !runtime_is_on(runtime, search->interrupt->thread) || !is_new(search, runtime))
        return false;
    if (try_enter(runtime, &search->states.some_busy))
        keep_if(search, runtime, works_unprotected(runtime, search->interrupt, mentioned));
    return true;
}

static void add_unprotected(Search *search) {
    enum { REACH = 8192 };
    const Interrupt *interrupt = search->interrupt;
    size_t registers = CALLEE_SAVED_REGISTERS;
    size_t words = (size_t)smaller(interrupt->stack_end - interrupt->stack, REACH);
    size_t mentions = 0;
    for (size_t i = 0; i < registers + words && mentions < MOST_MENTIONS; i++) {
        uintptr_t word = i < registers ? interrupt->registers[i]
                                       : read_doubtful(interrupt->stack + (i - registers), 0);
        if (consider(search, word, true) && (++mentions, is_finished(search)))
            return;
    }
}

RunningStates running_states(const Interrupt *interrupt, uintptr_t likely) {
    Search search = {interrupt};
    unsigned ticket = registry_begin_reading();
    add_protected(&search);
    if (!is_finished(&search))
        add_unprotected(&search);
    if (!is_finished(&search) && !search.states.in_lua)
        consider(&search, likely, false);
    registry_end_reading(ticket);
    return search.states;
}

void running_chain(const Runtime *runtime, const Interrupt *interrupt, Chain *chain) {
    ThreadScan scan = vm_scan_threads(interrupt);
    const lua_State *thread;
    do {
        thread = vm_next_running_thread(&scan);
    } while (thread && vm_main_thread(thread) != runtime->main);
    chain->count = 0;
    if (thread || works_unprotected(runtime, interrupt, true))
        vm_find_chain(runtime->main, interrupt, chain);
}
