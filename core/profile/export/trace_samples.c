/* Turns a timeline into slices. A slice lasts while samples follow one another with the same labels
 * and the same stack down to its function. */
#include "core/base/units.h"
#include "core/profile/export/trace_events.h"

#include <errno.h>

typedef struct {
    NodeId node;
    int64_t start;
} OpenCall;

typedef struct {
    Trace *trace;
    Ids stack; /* of the sample in hand, innermost first */
    OpenCall calls[DEEPEST_SLICE];
    size_t depth;
    Labels labels;
    int64_t labels_start;
    bool collecting;
    int64_t collector_start;
    int64_t end; /* of the sample before */
} Slicer;

/* A sample's stamp is never early, but may be late: a wait is charged after it has ended, together
 * with the sample that follows it. So a sample that would overlap the next one moves back, and all
 * keep their lengths. The caller frees the result. */
static int64_t *find_ends(const MomentSeries *timeline) {
    int64_t *ends = calloc(timeline->count + 1, sizeof *ends);
    int64_t next_start = FACT_LIMIT;
    for (size_t i = timeline->count; ends && i-- > 0;) {
        ends[i] = smaller(timeline->items[i].end, next_start);
        next_start = larger(ends[i] - timeline->items[i].weight, 0);
    }
    return ends;
}

/* Zones have slices of their own, and the track's labels are in its name. */
static Labels shown_labels(const Trace *trace, LabelsId id) {
    const Profile *profile = trace->profile;
    Labels all = profile_labels(profile, id);
    Labels shown = {0};
    for (size_t i = 0; i < all.count; i++) {
        StringId key = all.items[i].key;
        if (!span_is(profile_string(profile, key), ZONE_KEY) &&
            profile_label_value(profile, trace->track->labels, key) == NO_ID)
            shown.items[shown.count++] = all.items[i];
    }
    return shown;
}

static void end_calls(Slicer *slicer, size_t kept) {
    const Node *nodes = slicer->trace->profile->tree.nodes.items;
    for (size_t i = kept; i < slicer->depth; i++)
        trace_put_call(slicer->trace, nodes[slicer->calls[i].node].function, &slicer->labels,
                       slicer->calls[i].start, slicer->end);
    slicer->depth = kept;
}

static void end_collector(Slicer *slicer) {
    if (!slicer->collecting)
        return;
    trace_begin_slice(slicer->trace, LANE_COLLECTOR, span_of(COLLECTOR_NAME),
                      slicer->collector_start, slicer->end);
    sink_char(slicer->trace->sink, '}');
    slicer->collecting = false;
}

static void end_labels(Slicer *slicer) {
    Trace *trace = slicer->trace;
    end_calls(slicer, 0);
    if (!slicer->labels.count)
        return;
    ShortString name = {0};
    trace_spell_labels(trace->profile, &slicer->labels, &name);
    trace_begin_slice(trace, LANE_LABELS, short_string_span(&name), slicer->labels_start,
                      slicer->end);
    sink_text(trace->sink, ",\"args\":{");
    trace_put_labels(trace, &slicer->labels);
    sink_text(trace->sink, "}}");
    slicer->labels = (Labels){0};
}

static void follow_labels(Slicer *slicer, LabelsId id, int64_t start) {
    Labels labels = shown_labels(slicer->trace, id);
    if (labels.count == slicer->labels.count &&
        !memcmp(labels.items, slicer->labels.items, labels.count * sizeof(Label)))
        return;
    end_labels(slicer);
    slicer->labels = labels;
    slicer->labels_start = start;
}

static void follow_stack(Slicer *slicer, NodeId leaf, int64_t start) {
    const Node *nodes = slicer->trace->profile->tree.nodes.items;
    Ids *stack = &slicer->stack;
    stack->count = 0;
    for (NodeId node = leaf; node != ROOT; node = nodes[node].parent)
        sink_fail(slicer->trace->sink, VEC_PUSH(stack, node) ? STATUS_OK : ENOMEM);
    for (size_t level = 0; level < stack->count && level < DEEPEST_SLICE; level++) {
        NodeId node = stack->items[stack->count - 1 - level];
        if (level < slicer->depth && slicer->calls[level].node == node)
            continue;
        end_calls(slicer, level);
        slicer->calls[slicer->depth++] = (OpenCall){node, start};
    }
    if (slicer->depth > stack->count)
        end_calls(slicer, stack->count);
}

static void follow_collector(Slicer *slicer, NodeId leaf, int64_t start) {
    const Profile *profile = slicer->trace->profile;
    if (!profile_function_is(profile, profile->tree.nodes.items[leaf].function, COLLECTOR_NAME)) {
        end_collector(slicer);
    } else if (!slicer->collecting) {
        slicer->collecting = true;
        slicer->collector_start = start;
    }
}

static void add_sample(Slicer *slicer, const Moment *moment, int64_t end) {
    const Profile *profile = slicer->trace->profile;
    const Cell *cell = &profile->tree.cells.items[moment->cell];
    int64_t start = larger(end - moment->weight, 0);
    /* Sampling cannot tell a pause that is shorter than its interval from a late tick. */
    if (start - slicer->end >= profile->facts.interval) {
        end_labels(slicer);
        end_collector(slicer);
    }
    follow_labels(slicer, cell->labels, start);
    follow_stack(slicer, cell->node, start);
    follow_collector(slicer, cell->node, start);
    slicer->end = end;
}

static void put_heap_size(Trace *trace, int64_t bytes, int64_t time) {
    trace_begin_event(trace, 'C', "heap", span_of("heap"), time);
    sink_text(trace->sink, ",\"args\":{\"bytes\":");
    sink_integer(trace->sink, bytes);
    sink_text(trace->sink, "}}");
}

void trace_put_samples(Trace *trace) {
    const MomentSeries *timeline = &trace->track->timeline;
    int64_t *ends = find_ends(timeline);
    Slicer *slicer = calloc(1, sizeof *slicer);
    if (ends && slicer) {
        slicer->trace = trace;
        for (size_t i = 0; i < timeline->count && !trace->sink->status; i++) {
            const Moment *moment = &timeline->items[i];
            add_sample(slicer, moment, ends[i]);
            if (moment->heap_bytes && (!i || moment->heap_bytes != moment[-1].heap_bytes))
                put_heap_size(trace, moment->heap_bytes, moment->end);
        }
        end_labels(slicer);
        end_collector(slicer);
        VEC_FREE(&slicer->stack);
    } else {
        sink_fail(trace->sink, ENOMEM);
    }
    free(slicer);
    free(ends);
}
