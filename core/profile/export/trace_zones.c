/* Passes through zones as trace events. The main thread's nest, so they are slices of one lane.
 * Those of coroutines overlap, so they are asynchronous events: an outermost pass shares an id with
 * those inside it, and Perfetto packs all that have one outermost name into one track. */
#include "core/base/units.h"
#include "core/profile/export/trace_events.h"

#include <errno.h>

typedef struct {
    ZonePass pass;
    size_t order; /* of its end */
} SortedPass;

typedef VEC(SortedPass) SortedPasses;

/* By coroutine, and each pass before those inside it. */
static int compare_passes(const void *left, const void *right) {
    const SortedPass *a = left;
    const SortedPass *b = right;
    if (a->pass.coroutine != b->pass.coroutine)
        return descending(b->pass.coroutine, a->pass.coroutine);
    if (a->pass.start != b->pass.start)
        return descending(b->pass.start, a->pass.start);
    return a->pass.end != b->pass.end ? descending(a->pass.end, b->pass.end)
                                      : descending((int64_t)a->order, (int64_t)b->order);
}

static void put_overlapping(Trace *trace, const ZonePass *pass, bool begins) {
    Sink *sink = trace->sink;
    trace_begin_event(trace, begins ? 'b' : 'e', "zone", profile_string(trace->profile, pass->name),
                      begins ? pass->start : pass->end);
    /* Only a local id puts the track under its process. */
    sink_text(sink, ",\"id2\":{\"local\":\"");
    sink_integer(sink, trace->overlapping_zones);
    sink_text(sink, "\"}");
    if (begins) {
        sink_text(sink, ",\"args\":{\"coroutine\":");
        sink_integer(sink, pass->coroutine);
        sink_char(sink, '}');
    }
    sink_char(sink, '}');
}

static void begin_pass(Trace *trace, const ZonePass *pass, bool is_outermost) {
    if (pass->coroutine) {
        trace->overlapping_zones += is_outermost;
        put_overlapping(trace, pass, true);
    } else {
        trace_begin_slice(trace, LANE_ZONES, profile_string(trace->profile, pass->name),
                          pass->start, pass->end);
        sink_char(trace->sink, '}');
    }
}

static void end_pass(Trace *trace, const ZonePass *pass) {
    if (pass->coroutine)
        put_overlapping(trace, pass, false);
}

static bool is_inside(const ZonePass *pass, const ZonePass *outer) {
    return pass->coroutine == outer->coroutine && pass->start < outer->end;
}

static void put_sorted(Trace *trace, SortedPasses *sorted) {
    const ZonePass *open[DEEPEST_SLICE];
    size_t depth = 0;
    for (size_t i = 0; i < sorted->count && !trace->sink->status; i++) {
        ZonePass *pass = &sorted->items[i].pass;
        while (depth && !is_inside(pass, open[depth - 1]))
            end_pass(trace, open[--depth]);
        if (depth == DEEPEST_SLICE)
            continue;
        /* Only a file that we did not write has passes that do not nest. */
        pass->end = depth ? smaller(pass->end, open[depth - 1]->end) : pass->end;
        begin_pass(trace, pass, !depth);
        open[depth++] = pass;
    }
    while (depth)
        end_pass(trace, open[--depth]);
}

void trace_put_zones(Trace *trace) {
    const PassSeries *passes = &trace->track->zone_passes;
    SortedPasses sorted = {0};
    sink_fail(trace->sink, VEC_EXTEND(&sorted, passes->count) ? STATUS_OK : ENOMEM);
    for (size_t i = 0; i < sorted.count; i++)
        sorted.items[i] = (SortedPass){passes->items[i], i};
    VEC_SORT(&sorted, compare_passes);
    put_sorted(trace, &sorted);
    VEC_FREE(&sorted);
}
