#include "core/runtime/recording/frame_boundary.h"

#include "core/os/clock.h"
#include "core/vm/heap.h"

static void *count_allocation(void *ud, void *block, size_t old_size, size_t size,
                              AllocatorLink *link) {
    Runtime *runtime = link->context;
    if (size <= (block ? old_size : 0))
        return link->below(ud, block, old_size, size);
    void *result = link->below(ud, block, old_size, size);
    runtime->allocated += result ? (int64_t)size : 0;
    return result;
}

void frame_boundary_count_allocations(Runtime *runtime) {
    if (!runtime->counter)
        allocator_chain_add(runtime->main, count_allocation, runtime, &runtime->counter);
}

void frame_boundary_stop_counting(Runtime *runtime) {
    if (runtime->counter)
        allocator_chain_remove(runtime->main, runtime->counter);
    runtime->counter = NULL;
}

/* Allocations are counted only from the first lprof.frame call, so the host frame before it uses
 * the heap's growth instead. */
static int64_t allocation_gauge(const Runtime *runtime, bool counted) {
    return counted ? runtime->allocated : (int64_t)vm_heap_bytes(runtime->main);
}

void frame_boundary_begin(Recording *recording, int64_t now) {
    bool counted = recording->runtime->counter;
    recording->host_frames.zone_names = &recording->runtime->contexts.zone_names;
    recording->host_frame_start = (HostFrameStart){now, recording->timeline.end, counted,
                                                   allocation_gauge(recording->runtime, counted)};
}

static void end_host_frame(Recording *recording, int64_t now) {
    const HostFrameStart *start = &recording->host_frame_start;
    HostFrame *frame = &recording->host_frames.open;
    int64_t allocated = allocation_gauge(recording->runtime, start->counted) - start->gauge;
    frame->start = start->time - recording->started;
    frame->duration = now - start->time;
    frame->allocated = allocated > 0 ? allocated : 0;
    FrameWatch *watch = &recording->host_frames.watch;
    bool slow =
        !watch->threshold || now - larger(start->time, watch->counts_from) > watch->threshold;
    watch->due = slow && watch->notify && !watch->notifying;
    bool keep = recording_keeps_host_frame(recording, now);
    if (!keep)
        ring_cut(&recording->timeline, start->moment);
    zone_book_end_frame(&recording->zones);
    host_frames_end(&recording->host_frames, &recording->tree, &recording->zones.last_frame, keep);
    frame_boundary_begin(recording, now);
}

/* A host that restores an earlier allocator silently removes our counter. If the heap has grown and
 * nothing was counted, install it again. */
static void keep_counting(Runtime *runtime) {
    uint64_t heap_bytes = vm_heap_bytes(runtime->main);
    if (heap_bytes > runtime->heap_bytes_at_boundary &&
        runtime->allocated == runtime->allocated_at_boundary)
        frame_boundary_stop_counting(runtime);
    frame_boundary_count_allocations(runtime);
    runtime->heap_bytes_at_boundary = heap_bytes;
    runtime->allocated_at_boundary = runtime->allocated;
}

static void end_host_frames(Runtime *runtime) {
    keep_counting(runtime);
    int64_t now = clock_monotonic();
    runtime_enter(runtime);
    /* Only time recordings measure the collector, so allocation recordings copy their figure. */
    int64_t gc_time = 0;
    for (const Recording *each = runtime->recordings; each; each = each->next)
        gc_time =
            each->host_frames.open.gc_time > gc_time ? each->host_frames.open.gc_time : gc_time;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (each->facts.kind == PROFILE_ALLOC)
            each->host_frames.open.gc_time = gc_time;
        end_host_frame(each, now);
    }
    runtime_leave(runtime);
}

static Recording *first_due(const Runtime *runtime) {
    Recording *each = runtime->recordings;
    while (each && !each->host_frames.watch.due)
        each = each->next;
    return each;
}

static Runtime *find_again(uintptr_t key) {
    unsigned ticket = registry_begin_reading();
    Runtime *runtime = registry_find(key);
    registry_end_reading(ticket);
    return runtime;
}

/* The host may stop any recording or close the state meanwhile, so both are looked up again after
 * each notice. Returns the runtime, or NULL if it is gone. The time of a notice makes no host frame
 * slow, or a slow callback would cause its own next call for ever. */
static Runtime *give_notices(Runtime *runtime) {
    for (Recording *due; (due = first_due(runtime));) {
        uintptr_t key = runtime->registered_as;
        uintptr_t notified = (uintptr_t)due;
        FrameWatch *watch = &due->host_frames.watch;
        watch->due = false;
        watch->notifying = true;
        watch->notify(watch->context);
        runtime = find_again(key);
        if (!runtime)
            return NULL;
        int64_t now = clock_monotonic();
        for (Recording *each = runtime->recordings; each; each = each->next) {
            each->host_frames.watch.counts_from = now;
            each->host_frames.watch.notifying &= (uintptr_t)each != notified;
        }
    }
    return runtime;
}

void frame_boundary_cross(Runtime *runtime) {
    /* If this call is from inside a notice, the others must be given before their frame is lost. */
    runtime = give_notices(runtime);
    if (runtime && runtime->recordings) {
        end_host_frames(runtime);
        give_notices(runtime);
    }
}
