/* The trace format: Chrome's trace events, for Perfetto. docs/formats.md says what it holds. */
#include "core/base/units.h"
#include "core/profile/export/trace_events.h"
#include "core/profile/export/writers.h"
#include "core/profile/query.h"
#include "core/profile/suspended.h"
#include "core/profile/tracks.h"

#include <errno.h>

static const char WITHOUT_TIMELINE[] =
    "This profile has no timeline, so the order of its samples is unknown. Record with "
    "timeline = true or --timeline, and save the trace before any filter.";

static void put_host_frames(Trace *trace) {
    Sink *sink = trace->sink;
    const HostFrameSeries *frames = &trace->track->host_frames;
    for (size_t i = 0; i < frames->count; i++) {
        const HostFrame *frame = &frames->items[i];
        trace_begin_slice(trace, LANE_FRAMES, span_of("frame"), frame->start,
                          host_frame_end(frame));
        sink_text(sink, ",\"args\":{\"index\":");
        sink_integer(sink, frame->index);
        sink_between(sink, ",\"collector_ms\":", units_decimal(frame->gc_time, 6),
                     ",\"allocated\":");
        sink_integer(sink, frame->allocated);
        sink_text(sink, "}}");
    }
}

static void put_heap_sizes(Trace *trace) {
    const SizeSeries *sizes = &trace->track->heap_sizes;
    for (size_t i = 0; i < sizes->count; i++) {
        trace_begin_event(trace, 'C', "heap", span_of("heap"), sizes->items[i].at);
        sink_text(trace->sink, ",\"args\":{\"bytes\":");
        sink_integer(trace->sink, sizes->items[i].bytes);
        sink_text(trace->sink, ",\"live_bytes\":");
        sink_integer(trace->sink, sizes->items[i].live_bytes);
        sink_text(trace->sink, "}}");
    }
}

/* The parts of a run share its title, so their labels name them. */
static void put_track(Trace *trace, const Track *track) {
    Labels labels = profile_labels(trace->profile, track->labels);
    ShortString name = {0};
    trace_spell_labels(trace->profile, &labels, &name);
    if (!name.size)
        short_string_add(&name, profile_string(trace->profile, track->title));
    trace_begin_process(trace, track, name.size ? short_string_span(&name) : span_of("Lua"));
    put_host_frames(trace);
    trace_put_zones(trace);
    trace_put_samples(trace);
    put_heap_sizes(trace);
}

/* Lays the call tree out as a flame graph. */
static void put_totals(Trace *trace) {
    Outline outline = {0};
    VEC(int64_t) next_starts = {0}; /* by branch, for its children */
    sink_fail(trace->sink, query_outline(trace->profile, METRIC_TIME, &outline));
    sink_fail(trace->sink, VEC_EXTEND(&next_starts, outline.count) ? STATUS_OK : ENOMEM);
    for (size_t i = 1; i < outline.count && !trace->sink->status; i++) {
        const Branch *branch = &outline.items[i];
        int64_t start = next_starts.items[i] = next_starts.items[branch->parent];
        next_starts.items[branch->parent] += branch->total;
        if (branch->depth <= DEEPEST_SLICE)
            trace_put_call(trace, branch->function, &(Labels){0}, start, start + branch->total);
    }
    VEC_FREE(&next_starts);
    VEC_FREE(&outline);
}

static void put_warning(Trace *trace, Span text) {
    trace_begin_event(trace, 'I', "warning", text, 0);
    sink_text(trace->sink, ",\"s\":\"g\"}");
}

static void warn_if_fewer(Trace *trace, size_t shown, int64_t all, const char *events) {
    if ((int64_t)shown >= all)
        return;
    ShortString shown_count = units_count((int64_t)shown);
    ShortString all_count = units_count(all);
    const Span words[] = {span_of("This trace has only "),
                          short_string_span(&shown_count),
                          span_of(" of "),
                          short_string_span(&all_count),
                          span_of(events),
                          span_of(". The others passed its limits, or were recorded without "
                                  "timeline = true (--timeline).")};
    ShortString text = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        short_string_add(&text, words[i]);
    put_warning(trace, short_string_span(&text));
}

/* The totals count every event, whichever limit has taken it off the tracks. */
static void warn_of_missing_events(Trace *trace, const Track *tracks, size_t count) {
    const Profile *profile = trace->profile;
    size_t samples = 0;
    size_t passes = 0;
    size_t host_frames = 0;
    for (size_t i = 0; i < count; i++) {
        samples += tracks[i].timeline.count;
        passes += tracks[i].zone_passes.count;
        host_frames += tracks[i].host_frames.count;
    }
    int64_t all_passes = 0;
    for (size_t i = 0; i < profile->zones.count; i++) {
        const Zone *zone = &profile->zones.items[i];
        if (!zone->host_frame)
            all_passes = smaller(all_passes + larger(zone->tally.count, 0), FACT_LIMIT - 1);
    }
    TimeSplit split = {0};
    if (profile->facts.kind != PROFILE_ALLOC)
        sink_fail(trace->sink, query_time_split(profile, &split));
    warn_if_fewer(trace, samples, split.totals.running[METRIC_SAMPLES], " samples");
    warn_if_fewer(trace, passes, all_passes, " passes through zones");
    warn_if_fewer(trace, host_frames, profile->facts.host_frame_count, " frames");
}

void write_trace(const Report *report, Sink *sink) {
    const Profile *profile = report->profile;
    Trace trace = {profile, sink};
    Track own = profile_own_track(profile);
    const Track *tracks = profile->tracks.count ? profile->tracks.items : &own;
    size_t count = profile->tracks.count ? profile->tracks.count : 1;
    bool is_timed = profile->facts.kind != PROFILE_ALLOC;
    bool lacks_order = profile_samples(profile) > 0;
    sink_text(sink, "{\"traceEvents\":[");
    for (size_t i = 0; i < count; i++) {
        put_track(&trace, &tracks[i]);
        lacks_order &= !(is_timed ? tracks[i].timeline.count : track_event_count(&tracks[i]));
    }
    if (lacks_order && is_timed) {
        trace_begin_process(&trace, &own, span_of("Totals, not a timeline"));
        put_totals(&trace);
    }
    trace.track = &own;
    if (lacks_order)
        put_warning(&trace, span_of(WITHOUT_TIMELINE));
    else
        warn_of_missing_events(&trace, tracks, count);
    for (StringId id = 0; id < pool_count(&profile->warnings); id++)
        put_warning(&trace, pool_get(&profile->warnings, id));
    sink_text(sink, "\n]}\n");
}
