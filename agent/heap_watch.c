/* All that `count_request` leads to runs inside the allocator: no Lua API, and each request must be
 * passed on and its result returned unchanged. */
#include "agent/heap_watch.h"

#include "agent/heap_look.h"
#include "agent/heap_sites.h"
#include "core/os/address_space.h"
#include "core/os/machine.h"
#include "core/os/process.h"
#include "core/runtime/state/running.h"
#include "core/runtime/state/safe_point.h"
#include "core/vm/buffer_box.h"
#include "core/vm/heap.h"

#include <errno.h>

/* The heap is looked at in steps of at least this share of `above`. */
enum { STEPS = 32 };

/* A request this large fails however small the heap is, so it earns no snapshot. */
#define ABSURD_REQUEST ((uint64_t)1 << 44)

static HeapWatch **watches_of(const Runtime *runtime) {
    return runtime->modules[MODULE_HEAP_WATCH];
}

static int64_t step_of(const HeapWatch *watch) {
    return watch->above / STEPS + 1;
}

static bool may_look(const HeapWatch *watch) {
    return watch->process == process_id() && !watch->runtime->writing && !watch->runtime->busy;
}

static lua_State *running_thread(const Runtime *runtime) {
    Interrupt here = machine_interrupt(NULL, machine_stack());
    Chain chain;
    vm_find_chain(runtime->main, &here, &chain);
    return chain.count ? chain.threads[chain.count - 1] : runtime->main;
}

/* The live bytes cannot pass `above` before the difference has been allocated, so the next look
 * waits for that. A heap may stay just below it for ever, so after a while the looks become rarer,
 * unless the heap reaches a new high. */
static void plan_next_look(HeapWatch *watch, int64_t live) {
    enum { PROMPT_LOOKS = 12, MOST_DOUBLINGS = 12 };
    int64_t gap = larger(watch->above - live, step_of(watch));
    int64_t doublings = smaller(larger(++watch->looks - PROMPT_LOOKS, 0), MOST_DOUBLINGS);
    watch->look_after = watch->allocated + (gap << doublings);
    watch->look_anyway = watch->highest + larger(gap, watch->highest / 8);
    watch->due_since = 0;
}

static void look_at_size(HeapWatch *watch, lua_State *running, bool in_allocator) {
    int64_t live;
    Status status = heap_look_at_size(watch, running, in_allocator, &live);
    if (status && !in_allocator)
        watch->failure = status;
    if (status && in_allocator)
        watch->waits_for_safe_points = true;
    else if (status || watch->kept == OCCASION_ABOVE)
        watch->look_over = INT64_MAX;
    else
        plan_next_look(watch, live);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)event;
    for (HeapWatch *watch = *watches_of(runtime); watch; watch = watch->next) {
        if (watch->due_since && watch->look_over != INT64_MAX && may_look(watch))
            look_at_size(watch, running, false);
    }
}

/* Asks again after each step, since the thread may end or be given another hook meanwhile. */
static void ask_for_safe_point(HeapWatch *watch) {
    Runtime *runtime = watch->runtime;
    watch->look_after = watch->allocated + step_of(watch);
    watch->look_anyway = INT64_MAX;
    watch->due_since = watch->due_since ? watch->due_since : watch->allocated;
    if (watch->process == process_id() && runtime_try_enter(runtime)) {
        safe_point_demand(runtime, running_thread(runtime));
        runtime_leave(runtime);
    }
}

/* Whether to look from inside the allocator, because a long C call reaches no safe point. That is
 * done only before a new object is made: the other objects are consistent then, but not while a
 * table or a stack is being resized. */
static bool is_overdue(const HeapWatch *watch, Request request) {
    return watch->due_since && watch->allocated - watch->due_since > 2 * step_of(watch) &&
           !watch->waits_for_safe_points && !request.block && request.old_size;
}

__attribute__((noinline)) static void before_growing_above(HeapWatch *watch, Request request) {
    int saved_errno = errno;
    if (is_overdue(watch, request) && may_look(watch))
        look_at_size(watch, running_thread(watch->runtime), true);
    errno = saved_errno;
}

__attribute__((noinline)) static void after_growing_above(HeapWatch *watch) {
    int saved_errno = errno;
    if (watch->allocated >= watch->look_after || watch->bytes >= watch->look_anyway)
        ask_for_safe_point(watch);
    errno = saved_errno;
}

static bool is_retry(const HeapWatch *watch, Request request) {
    return request.size == watch->refused.size && request.block == watch->refused.block &&
           request.old_size == watch->refused.old_size;
}

/* A program that catches the error may fail again and again, with the same heap. */
static bool deserves_snapshot(const HeapWatch *watch) {
    enum { MOST_SHORTAGES = 8 };
    bool is_final = watch->kept == OCCASION_ABOVE ? watch->keeping != KEEPS_ALL
                                                  : watch->kept && watch->keeping == KEEPS_FIRST;
    bool has_refilled = !watch->shortages || watch->bytes > watch->lowest + watch->lowest / 4;
    return !is_final && has_refilled && watch->shortages < MOST_SHORTAGES;
}

/* Lua answers a refusal with a collection and a second try, so only that one's failure counts. A
 * buffer gives up at once. */
__attribute__((noinline)) static void on_refusal(HeapWatch *watch, Request request) {
    int saved_errno = errno;
    if (request.size >= ABSURD_REQUEST)
        return;
    lua_State *running = running_thread(watch->runtime);
    bool is_final =
        is_retry(watch, request) || vm_is_buffer_request(running, request.block, request.old_size);
    watch->refused = is_final ? (Request){0} : request;
    if (is_final && deserves_snapshot(watch) && may_look(watch)) {
        watch->shortages++;
        watch->wanted = (int64_t)(request.size & INT64_MAX);
        watch->lowest = watch->bytes;
        watch->missed_shortage = heap_look_at_shortage(watch, running) != STATUS_OK;
    }
    errno = saved_errno;
}

static void *grow(void *ud, Request request, int64_t growth, AllocatorLink *link) {
    HeapWatch *watch = link->context;
    if (watch->bytes > watch->look_over)
        before_growing_above(watch, request);
    /* Whoever was refused has given up without a retry: a C library, or a stack that was moving. */
    watch->missed_shortage |= watch->refused.size && !is_retry(watch, request);
    void *result = link->below(ud, (void *)request.block, request.old_size, request.size);
    if (!result) {
        on_refusal(watch, request);
        return NULL;
    }
    watch->refused.size = 0;
    watch->bytes += growth;
    watch->allocated += growth;
    watch->highest = larger(watch->highest, watch->bytes);
    if (watch->bytes > watch->look_over)
        after_growing_above(watch);
    return result;
}

static void *count_request(void *ud, void *block, size_t old_size, size_t size,
                           AllocatorLink *link) {
    HeapWatch *watch = link->context;
    size_t had = block ? old_size : 0;
    if (size > had)
        return grow(ud, (Request){block, old_size, size}, (int64_t)(size - had), link);
    void *result = link->below(ud, block, old_size, size);
    watch->bytes -= result || !size ? (int64_t)(had - size) : 0;
    watch->lowest = smaller(watch->lowest, watch->bytes);
    return result;
}

static Status add_link(HeapWatch *watch, lua_State *L) {
    Status status = allocator_chain_add(L, count_request, watch, &watch->link);
    watch->seen_on_top = lua_getallocf(L, NULL);
    watch->is_covered = false;
    watch->bytes = (int64_t)vm_heap_bytes(L);
    return status;
}

void heap_watch_follow_fork(HeapWatch *watch) {
    watch->process = process_id();
    watch->highest = watch->bytes;
    watch->look_over = watch->above ? watch->above : INT64_MAX;
    watch->look_after = watch->due_since = 0;
    watch->looks = watch->shortages = 0;
    watch->missed_shortage = false;
    watch->failure = watch->link ? STATUS_OK : watch->failure;
    watch->kept = OCCASION_NONE;
}

/* Without a link, as when a process has very many states, there is still a snapshot at the end. */
Status heap_watch_start(HeapWatch *watch, Runtime *runtime, const Settings *settings) {
    if (settings->values[SETTING_ABOVE] && !SYSTEM_FORKS_QUIETLY)
        return STATUS_NO_WATCHED_SIZE;
    HeapWatch **first = runtime_module(runtime, MODULE_HEAP_WATCH, sizeof(void *));
    watch->failure = first ? heap_sites_start(runtime, settings, &watch->sites) : ENOMEM;
    if (watch->failure)
        return watch->failure;
    watch->runtime = runtime;
    watch->next = *first;
    *first = watch;
    runtime->at_safe_point[MODULE_HEAP_WATCH] = at_safe_point;
    watch->above = settings->values[SETTING_ABOVE];
    Status status = add_link(watch, runtime->main);
    watch->failure = watch->above ? status : STATUS_OK;
    heap_watch_follow_fork(watch);
    address_space_reserve();
    return STATUS_OK;
}

void heap_watch_stop(HeapWatch *watch) {
    if (!watch->runtime)
        return;
    HeapWatch **link = watches_of(watch->runtime);
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    if (watch->link)
        allocator_chain_remove(watch->runtime->main, watch->link);
    heap_sites_stop(&watch->sites);
    watch->runtime = NULL;
}

/* Our link is put back only if the host's allocator bypasses it, never above a wrapper that calls
 * it. A host that expects its wrapper on top might otherwise wrap again, and so call itself. Each
 * move leaves a link behind, so the moves are limited. */
void heap_watch_check_allocator(HeapWatch *watch, lua_State *L) {
    enum { MOST_MOVES = 4 };
    if (!watch->runtime || !watch->link)
        return;
    lua_Alloc top = lua_getallocf(L, NULL);
    if (top != watch->seen_on_top)
        watch->is_covered = !allocator_chain_leads_to(top, watch->link);
    watch->seen_on_top = top;
    bool misses_requests = watch->is_covered && (int64_t)vm_heap_bytes(L) > watch->bytes;
    if (misses_requests && watch->moves < MOST_MOVES) {
        watch->moves++;
        allocator_chain_remove(L, watch->link);
        add_link(watch, L);
    }
}
