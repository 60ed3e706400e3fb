/* All but opening and closing run inside the allocator or a signal handler: no Lua API, and only
 * pages for memory. */
#include "lprof/roster.h"

#include "core/vm/coroutines.h"
#include "core/vm/heap.h"

#include <errno.h>

/* Its address tells OS threads apart, on Linux without a call. */
static THREAD_LOCAL char this_thread;

static void swap(Roster *roster, size_t first, size_t second) {
    const lua_State **threads = roster->threads.items;
    const lua_State *moved = threads[first];
    threads[first] = threads[second];
    threads[second] = moved;
    map_replace(&roster->places, (uintptr_t)threads[first], (uint32_t)first);
    map_replace(&roster->places, (uintptr_t)threads[second], (uint32_t)second);
}

void roster_set_likely(Roster *roster, const lua_State *thread, bool likely) {
    uint32_t place = map_get(&roster->places, (uintptr_t)thread);
    if (place != NO_ID && likely != (place < roster->likely_count))
        swap(roster, place, likely ? roster->likely_count++ : --roster->likely_count);
}

bool roster_add(Roster *roster, const lua_State *thread) {
    size_t place = roster->threads.count;
    bool is_missing = map_get(&roster->places, (uintptr_t)thread) == NO_ID;
    if (is_missing && !(VEC_PUSH(&roster->threads, thread) &&
                        map_put(&roster->places, (uintptr_t)thread, (uint32_t)place))) {
        roster->threads.count = place;
        roster->incomplete = true;
    }
    roster_set_likely(roster, thread, true);
    return is_missing;
}

static void roster_remove(Roster *roster, const lua_State *thread) {
    roster_set_likely(roster, thread, false);
    uint32_t place = map_get(&roster->places, (uintptr_t)thread);
    if (place == NO_ID)
        return;
    swap(roster, place, roster->threads.count - 1);
    roster->threads.count--;
    map_remove(&roster->places, (uintptr_t)thread);
}

/* Taking the guard waits for a survey that the state's own OS thread may have begun. */
static void meet_os_thread(Roster *roster) {
    Runtime *runtime = roster->runtime;
    atomic_store_explicit(&roster->expected, &this_thread, memory_order_relaxed);
    if (runtime_is_on(runtime, thread_self())) {
        runtime->on_wake(runtime);
        return;
    }
    runtime_enter(runtime);
    roster->is_shared = true;
    runtime_leave(runtime);
}

static void note_thread(Roster *roster, const lua_State *thread, bool exists) {
    int saved_errno = errno;
    runtime_enter(roster->runtime);
    if (exists)
        roster_add(roster, thread);
    else
        roster_remove(roster, thread);
    runtime_leave(roster->runtime);
    errno = saved_errno;
}

__attribute__((noinline)) static void *examine(void *ud, void *block, size_t old_size, size_t size,
                                               AllocatorLink *link) {
    Roster *roster = link->context;
    if (atomic_load_explicit(&roster->expected, memory_order_relaxed) != &this_thread) {
        int saved_errno = errno;
        meet_os_thread(roster);
        errno = saved_errno;
    }
    if (block && !size && vm_thread_in_block(block, old_size))
        note_thread(roster, vm_thread_in_block(block, old_size), false);
    void *result = link->below(ud, block, old_size, size);
    if (result && !block && old_size == LUA_TTHREAD && vm_thread_in_block(result, size)) {
        /* Until Lua has filled it in, it must not look like the thread that was there before. */
        memset(result, 0, size);
        note_thread(roster, vm_thread_in_block(result, size), true);
    }
    return result;
}

static void *watch(void *ud, void *block, size_t old_size, size_t size, AllocatorLink *link) {
    const Roster *roster = link->context;
    if ((size ? size : old_size) == vm_measured.thread_block ||
        atomic_load_explicit(&roster->expected, memory_order_relaxed) != &this_thread)
        return examine(ud, block, old_size, size, link);
    return link->below(ud, block, old_size, size);
}

static bool add_older(void *roster, const lua_State *thread) {
    roster_add(roster, thread);
    roster_set_likely(roster, thread, vm_has_frames(thread));
    return true;
}

void roster_open(Roster *roster, Runtime *runtime) {
    roster->runtime = runtime;
    roster->threads.any.source = MEMORY_PAGES;
    map_use_pages(&roster->places);
    roster_add(roster, runtime->main); /* a host can resume it like any other */
    if (allocator_chain_add(runtime->main, watch, roster, &roster->link))
        roster->incomplete = true;
    else
        vm_each_coroutine(runtime->main, add_older, roster);
}

void roster_close(Roster *roster) {
    if (roster->link)
        allocator_chain_remove(roster->runtime->main, roster->link);
    VEC_FREE(&roster->threads);
    map_free(&roster->places);
}
