#include "core/runtime/marks.h"

#include "core/os/clock.h"
#include "core/vm/heap.h"

static void *count_allocation(void *ud, void *block, size_t old_size, size_t size, Layer *layer) {
    Runtime *runtime = layer->context;
    if (size <= (block ? old_size : 0))
        return layer->below(ud, block, old_size, size);
    void *result = layer->below(ud, block, old_size, size);
    runtime->allocated += result ? (int64_t)size : 0;
    return result;
}

void marks_count_allocations(Runtime *runtime) {
    if (!runtime->counter)
        layer_add(runtime->main, count_allocation, runtime, &runtime->counter);
}

void marks_stop_counting(Runtime *runtime) {
    if (runtime->counter)
        layer_remove(runtime->main, runtime->counter);
    runtime->counter = NULL;
}

/* Counting starts with the first mark, so the lap before it has only the heap's growth to go by. */
static int64_t allocation_gauge(const Runtime *runtime, bool counted) {
    return counted ? runtime->allocated : (int64_t)vm_heap_bytes(runtime->main);
}

void marks_begin_lap(Recording *recording, int64_t now) {
    bool counted = recording->runtime->counter;
    recording->lap_start = (LapStart){now, recording->timeline.end, counted,
                                      allocation_gauge(recording->runtime, counted)};
}

static void end_lap(Recording *recording, int64_t now) {
    const LapStart *start = &recording->lap_start;
    Lap *lap = &recording->laps.open;
    int64_t allocated = allocation_gauge(recording->runtime, start->counted) - start->gauge;
    lap->duration = now - start->time;
    lap->allocated = allocated > 0 ? allocated : 0;
    bool keep = recording_keeps_lap(recording, now);
    if (!keep)
        ring_cut(&recording->timeline, start->moment);
    laps_end(&recording->laps, &recording->tree, keep);
    marks_begin_lap(recording, now);
}

/* A host that puts back an allocator from before ours takes the counter off without a word. */
static void keep_counting(Runtime *runtime) {
    uint64_t heap_bytes = vm_heap_bytes(runtime->main);
    if (heap_bytes > runtime->heap_bytes_at_mark &&
        runtime->allocated == runtime->allocated_at_mark)
        marks_stop_counting(runtime);
    marks_count_allocations(runtime);
    runtime->heap_bytes_at_mark = heap_bytes;
    runtime->allocated_at_mark = runtime->allocated;
}

void marks_end_lap(Runtime *runtime) {
    if (!runtime->recordings)
        return;
    keep_counting(runtime);
    int64_t now = clock_monotonic();
    runtime_enter(runtime);
    /* Only a sampler sees the collector, and the others borrow its figure. */
    int64_t gc_time = 0;
    for (const Recording *each = runtime->recordings; each; each = each->next)
        gc_time = each->laps.open.gc_time > gc_time ? each->laps.open.gc_time : gc_time;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (each->facts.kind == PROFILE_ALLOC)
            each->laps.open.gc_time = gc_time;
        end_lap(each, now);
    }
    runtime_leave(runtime);
}
