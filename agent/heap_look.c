/* Inside the allocator, a child sees the state as an emergency collection would. What can go wrong
 * there, such as meeting a lua_lock that is held, goes wrong only in the child. */
#include "agent/heap_look.h"

#include "core/os/address_space.h"
#include "core/vm/heap.h"
#include "core/vm/heap_control.h"
#include "lheap/dump.h"

#include <errno.h>
#include <stdio.h>

static const char *const CAUSES[] = {
    [OCCASION_GARBAGE] =
        "This snapshot is from when the heap first passed the given size, which it did only with "
        "garbage or temporary strings. To see what makes those, record allocations (--mode alloc).",
    [OCCASION_NO_MEMORY] =
        "Lua ran out of memory, and this snapshot shows what held it at that moment. If that is "
        "little, the request that failed was itself too large.",
};
static const char NEVER_PASSED[] = "The heap was never seen above the given size, so this snapshot "
                                   "is from the end. Give a smaller size.";
static const char MISSED_PASSING[] = "The heap passed the given size, but no snapshot is from "
                                     "then, so this one is from the end. Give a smaller size.";
#define FAILED_WATCH                                                                               \
    "lprof could not keep watching the heap (%s), so this snapshot is from the end. Remove that "  \
    "cause, and run again."
static const char MISSED_SHORTAGE[] =
    "Lua ran out of memory where no snapshot could be taken, so this later one may lack what held "
    "it. Use --above with a size under the limit.";
static const char UNSEEN_SHORTAGE[] =
    "Lua ran out of memory, and no snapshot can be taken at that moment on this system, so this "
    "later one may lack what held it. Call lheap.dump before the heap is full.";
static const char COVERED[] =
    "The heap was once far larger. If it ran out of memory then, the host's own allocator hid that "
    "from lprof. Use --above to catch it on its way up.";
static const char OUTGREW_SHORTAGE[] =
    "Lua ran out of memory earlier, but the heap has grown since, so this snapshot is from the "
    "end. Use --above to choose another moment.";

enum { MEGABYTE = 1 << 20 };

/* It is copied into shared memory, where the child can change it. */
typedef struct {
    HeapWatch *watch;
    lua_State *L;
    bool in_allocator;
    Occasion occasion;
    int64_t live;
} Look;

static Status warn_if(bool condition, Snapshot *snapshot, const char *sentence) {
    return condition ? warnings_add(&snapshot->graph.warnings, sentence) : STATUS_OK;
}

/* Takes Lua's lock once, to find out early whether it is held. A child that sleeps on a lock is
 * noticed anyway, but one that spins is caught only by this short limit of CPU time. */
static void try_lua_lock(lua_State *L) {
    child_expect_no_work(true);
    (void)lua_getallocf(L, NULL);
    child_expect_no_work(false);
}

static Status capture_and_settle(lua_State *L, const CaptureOptions *options, Snapshot **snapshot) {
    Status status = capture(L, options, snapshot);
    address_space_settle();
    return status;
}

static Status save(Look *look, Snapshot *snapshot) {
    Status status = warn_if(CAUSES[look->occasion], snapshot, CAUSES[look->occasion]);
    return status ? status : look->watch->keeper->save(look->watch, look->occasion, snapshot);
}

/* Lua's count, and the bytes of the external strings that it leaves out. */
static int64_t held_bytes(const lua_State *L) {
    uint64_t bytes = vm_heap_bytes(L);
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    for (size_t list = 0; VM_HAS_EXTERNAL_STRINGS && list < VM_OBJECT_LISTS; list++) {
        for (const void *object = heads[list]; object; object = vm_next_object(object))
            bytes += vm_is_string(object) ? vm_measure_string(L, object).external : 0;
    }
    return (int64_t)bytes;
}

static Status judge_size(void *context) {
    Look *look = context;
    const HeapWatch *watch = look->watch;
    uint64_t bytes_before = vm_heap_bytes(look->L);
    if (look->in_allocator)
        try_lua_lock(look->L);
    address_space_page_heap_out();
    dump_isolate(look->L);
    if (!lua_checkstack(look->L, 1))
        return ENOMEM;
    /* A finalizer is running. Taking the heap to be just within the size brings another look soon.
     */
    if (vm_collect_fully(look->L) == COLLECTION_REFUSED) {
        look->live = watch->above;
        return NOTHING_TO_SAVE;
    }
    look->live = held_bytes(look->L);
    bool may_be_replaced = watch->keeping != KEEPS_FIRST;
    if (look->live <= watch->above && (watch->looks || watch->kept || !may_be_replaced))
        return NOTHING_TO_SAVE;
    look->occasion = look->live > watch->above ? OCCASION_ABOVE : OCCASION_GARBAGE;
    Snapshot *snapshot;
    Status status = capture_and_settle(look->L, &watch->options, &snapshot);
    if (status)
        return status;
    snapshot->graph.bytes_before = bytes_before;
    return save(look, snapshot);
}

/* It does not collect: Lua has just done so, unless it was a buffer that failed. */
static Status save_shortage(void *context) {
    Look *look = context;
    CaptureOptions options = look->watch->options;
    options.collect = false;
    options.in_allocator = true;
    runtime_assume(look->watch->runtime);
    address_space_page_heap_out();
    Snapshot *snapshot;
    Status status = capture_and_settle(look->L, &options, &snapshot);
    return status ? status : save(look, snapshot);
}

static Status run_in_child(Status (*job)(void *look), Look *look) {
    Look *shared = child_share(sizeof *look);
    if (!shared)
        return errno;
    *shared = *look;
    Status status = child_run_quietly_keeping(job, shared, CHILD_KEEPS_ALL);
    *look = *shared;
    child_unshare(shared, sizeof *look);
    return status;
}

static Status run(Status (*job)(void *look), Look *look) {
    HeapWatch *watch = look->watch;
    watch->runtime->writing++;
    address_space_release();
    watch->keeper->before(watch);
    Status status = run_in_child(job, look);
    status = status == NOTHING_TO_SAVE ? STATUS_OK : status;
    if (look->occasion == OCCASION_ABOVE)
        watch->failure = status;
    if (!status && look->occasion) {
        watch->kept = look->occasion;
        watch->kept_bytes = look->live;
    }
    watch->keeper->after(watch, look->occasion, status);
    address_space_reserve();
    watch->runtime->writing--;
    return status;
}

Status heap_look_at_size(HeapWatch *watch, lua_State *L, bool in_allocator, int64_t *live) {
    Look look = {watch, L, in_allocator};
    Status status = run(judge_size, &look);
    *live = look.live;
    return status;
}

Status heap_look_at_shortage(HeapWatch *watch, lua_State *L) {
    if (!SYSTEM_FORKS_QUIETLY)
        return STATUS_NOT_ON_THIS_SYSTEM;
    return run(save_shortage, &(Look){watch, L, true, OCCASION_NO_MEMORY, watch->bytes});
}

void heap_look_complain(Occasion occasion, Status status) {
    if (status && occasion)
        (void)fprintf(stderr, "lprof: %s, but no snapshot of that moment could be written: %s\n",
                      occasion == OCCASION_NO_MEMORY ? "Lua ran out of memory"
                                                     : "the heap passed the given size",
                      status_message(status));
}

/* How large the heap must be for a new snapshot to replace the one that is kept. Even that of a
 * shortage can be replaced, since a script may catch the error of one absurd request and do its
 * real work afterwards. */
static int64_t bytes_to_beat(const HeapWatch *watch) {
    if (!watch->kept || watch->keeping == KEEPS_ALL)
        return INT64_MIN;
    if (watch->kept == OCCASION_ABOVE || watch->keeping == KEEPS_FIRST)
        return INT64_MAX;
    if (watch->kept == OCCASION_NO_MEMORY)
        return watch->kept_bytes + watch->kept_bytes / 4;
    /* After a failed look, the snapshot of garbage is replaced, so that the result has the warning.
     */
    return watch->failure ? INT64_MIN : watch->above;
}

bool heap_look_wants_last(const HeapWatch *watch) {
    return watch->bytes > bytes_to_beat(watch);
}

Status heap_look_aside(Status (*job)(void *context), void *context, int kept, Child *child) {
    if (SYSTEM_CAN_FORK)
        return child_start(job, context, kept, child);
    *child = (Child){.status = job(context)};
    return STATUS_OK;
}

/* In the host's own process, a collection would run the program's finalizers early. */
Status heap_look_now(lua_State *L, CaptureOptions options, Snapshot **snapshot) {
    options.collect = options.collect && SYSTEM_CAN_FORK;
    address_space_page_heap_out();
    if (SYSTEM_CAN_FORK)
        dump_isolate(L);
    return capture_and_settle(L, &options, snapshot);
}

void heap_look_done(Snapshot *snapshot) {
    if (!SYSTEM_CAN_FORK)
        snapshot_release(snapshot);
}

static Status warn_of_missed_size(const HeapWatch *watch, Snapshot *snapshot, bool stands_alone) {
    if (watch->failure) {
        char sentence[512];
        (void)snprintf(sentence, sizeof sentence, FAILED_WATCH, status_message(watch->failure));
        return warnings_add(&snapshot->graph.warnings, sentence);
    }
    bool passed = larger(watch->highest, (int64_t)snapshot->graph.bytes_before) > watch->above;
    return warn_if(watch->above && (stands_alone || !passed), snapshot,
                   passed ? MISSED_PASSING : NEVER_PASSED);
}

Status heap_look_last(const HeapWatch *watch, lua_State *L, CaptureOptions options,
                      Snapshot **snapshot) {
    Status status = heap_look_now(L, options, snapshot);
    if (status)
        return status;
    const Graph *graph = &(*snapshot)->graph;
    if ((int64_t)graph->bytes + graph->external_bytes <= bytes_to_beat(watch))
        return NOTHING_TO_SAVE;
    bool stands_alone = watch->keeping != KEEPS_ALL || !watch->kept;
    status = warn_of_missed_size(watch, *snapshot, stands_alone);
    if (!status)
        status = warn_if(watch->missed_shortage || watch->refused.size, *snapshot,
                         SYSTEM_FORKS_QUIETLY ? MISSED_SHORTAGE : UNSEEN_SHORTAGE);
    if (!status)
        status =
            warn_if(stands_alone && watch->kept == OCCASION_NO_MEMORY, *snapshot, OUTGREW_SHORTAGE);
    if (!status)
        status = warn_if(watch->is_covered && !watch->kept &&
                             watch->highest > 2 * (int64_t)graph->bytes + MEGABYTE,
                         *snapshot, COVERED);
    return status;
}
