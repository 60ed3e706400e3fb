/* Runs in the signal handler: no locks, malloc, stdio or Lua API. */
#include "lprof/feed.h"

#include "core/os/clock.h"
#include "core/vm/heap.h"

static bool add_sample(Recording *recording, CellId cell, int64_t weight) {
    if (cell == NO_ID ||
        !host_frames_charge(&recording->host_frames, &recording->tree, cell, weight, 1))
        return false;
    if (recording->options.keeps_timeline)
        ring_add(&recording->timeline,
                 &(Moment){larger(clock_monotonic() - recording->started, 0), weight, cell,
                           feed_of(recording)->heap_bytes},
                 sizeof(Moment), TIMELINE_CAPACITY);
    return true;
}

/* Outside Lua, another thread may be running the state, or the host may have unmapped it. */
static bool runs_here(const Runtime *runtime, const Stack *stack) {
    for (size_t i = 0; i < stack->functions.count; i++) {
        FunctionKind kind = runtime->code.entries.items[stack->functions.items[i]].kind;
        if (kind == FUNCTION_LUA || kind == FUNCTION_C)
            return true;
    }
    return false;
}

/* Lua keeps its count as two numbers, and a tick may land between their changes. */
static void note_heap_size(Recording *recording) {
    uint64_t bytes = vm_heap_bytes(recording->runtime->main);
    if (bytes < FACT_LIMIT)
        feed_of(recording)->heap_bytes = (int64_t)bytes;
}

void feed_visit(Recording *recording, const Stack *stack, LabelsId labels) {
    Feed *feed = feed_of(recording);
    CallTree *tree = &recording->tree;
    NodeId node = stack ? stack_node(stack, recording->options.depth, tree) : NO_ID;
    feed->cell = tree_cell_like(tree, (Cell){node, stack ? stack->line : 0, .labels = labels});
    feed->in_collector = stack && stack->in_collector;
    if (recording->options.keeps_timeline && stack && runs_here(recording->runtime, stack))
        note_heap_size(recording);
}

void feed_visit_unknown(Recording *recording) {
    feed_of(recording)->cell = recording_unknown_cell(recording, 0);
    feed_of(recording)->in_collector = false;
}

void feed_pay(Recording *recording, int64_t time, int64_t interval) {
    Feed *feed = feed_of(recording);
    feed->owed += time;
    if (feed->owed <= 0 || feed->owed < feed->due)
        return;
    if (add_sample(recording, feed->cell, feed->owed)) {
        recording->host_frames.open.gc_time += feed->in_collector ? feed->owed : 0;
    } else {
        recording->facts.dropped++;
        add_sample(recording, recording_unknown_cell(recording, 0), feed->owed);
    }
    feed->owed = 0;
    /* On average, the tick that passes `due` overshoots it by half an interval. */
    feed->due = feed->settings.interval > interval
                    ? cadence_next(&feed->cadence, feed->settings.interval) - interval / 2
                    : 0;
}

void feed_pay_unknown(Recording *recording, int64_t time) {
    if (time > 0 && !add_sample(recording, recording_unknown_cell(recording, 0), time))
        recording->facts.dropped++;
}
