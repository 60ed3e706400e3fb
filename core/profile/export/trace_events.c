#include "core/profile/export/trace_events.h"

#include "core/base/units.h"
#include "core/format/escape.h"

/* Times are written in microseconds. An eighth of one is exact as a double, so a viewer that adds a
 * duration to a start gets the same end for slices that end together. */
enum { GRAIN = 125 };

/* Threads' ids must differ across processes. */
enum { IDS_OF_A_PROCESS = 10 };
_Static_assert((int)LANE_COUNT < IDS_OF_A_PROCESS, "each lane needs an id");

static const struct {
    const char *name;
    const char *category;
} LANES[LANE_COUNT] = {
    [LANE_FRAMES] = {"Frames", "frame"},    [LANE_LABELS] = {"Labels", "labels"},
    [LANE_ZONES] = {"Zones", "zone"},       [LANE_COLLECTOR] = {"Collector", "collector"},
    [LANE_SAMPLES] = {"Samples", "sample"},
};

static int64_t stamp(const Trace *trace, int64_t time) {
    return (trace->track->start + time) / GRAIN * GRAIN;
}

static void begin(Trace *trace, char phase, const char *category, Span name, int64_t thread,
                  int64_t time) {
    Sink *sink = trace->sink;
    sink_text(sink, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    trace->has_events = true;
    sink_char(sink, phase);
    sink_text(sink, "\",\"cat\":\"");
    sink_text(sink, category);
    sink_text(sink, "\",\"name\":");
    escape_json(sink, name);
    sink_text(sink, ",\"pid\":");
    sink_integer(sink, trace->process);
    sink_text(sink, ",\"tid\":");
    sink_integer(sink, thread);
    sink_between(sink, ",\"ts\":", units_decimal(stamp(trace, time), 3), "");
}

static void put_name(Trace *trace, const char *event, int64_t thread, Span name) {
    begin(trace, 'M', "__metadata", span_of(event), thread, 0);
    sink_text(trace->sink, ",\"args\":{\"name\":");
    escape_json(trace->sink, name);
    sink_text(trace->sink, "}}");
}

void trace_begin_process(Trace *trace, const Track *track, Span name) {
    trace->track = track;
    trace->process += IDS_OF_A_PROCESS;
    trace->named_lanes = 0;
    put_name(trace, "process_name", trace->process, name);
}

void trace_begin_event(Trace *trace, char phase, const char *category, Span name, int64_t time) {
    begin(trace, phase, category, name, trace->process, time);
}

void trace_begin_slice(Trace *trace, Lane lane, Span name, int64_t start, int64_t end) {
    int64_t thread = trace->process + 1 + lane;
    if (!(trace->named_lanes & 1U << lane))
        put_name(trace, "thread_name", thread, span_of(LANES[lane].name));
    trace->named_lanes |= 1U << lane;
    begin(trace, 'X', LANES[lane].category, name, thread, start);
    sink_between(trace->sink,
                 ",\"dur\":", units_decimal(stamp(trace, end) - stamp(trace, start), 3), "");
}

void trace_put_labels(Trace *trace, const Labels *labels) {
    sink_text(trace->sink, "\"labels\":{");
    for (size_t i = 0; i < labels->count; i++) {
        sink_text(trace->sink, i ? "," : "");
        escape_json(trace->sink, profile_string(trace->profile, labels->items[i].key));
        sink_char(trace->sink, ':');
        escape_json(trace->sink, profile_string(trace->profile, labels->items[i].value));
    }
    sink_char(trace->sink, '}');
}

void trace_spell_labels(const Profile *profile, const Labels *labels, ShortString *text) {
    for (size_t i = 0; i < labels->count; i++) {
        short_string_add_member(text, ", ", profile_string(profile, labels->items[i].key));
        short_string_add(text, span_of("="));
        short_string_add(text, profile_string(profile, labels->items[i].value));
    }
}

void trace_put_call(Trace *trace, FunctionId id, const Labels *labels, int64_t start, int64_t end) {
    Sink *sink = trace->sink;
    Function function = profile_function(trace->profile, id);
    bool is_lua = function.kind == FUNCTION_LUA;
    trace_begin_slice(trace, LANE_SAMPLES, profile_string(trace->profile, function.name), start,
                      end);
    sink_text(sink, ",\"args\":{");
    if (is_lua) {
        sink_text(sink, "\"source\":");
        escape_json(sink, profile_string(trace->profile, function.source));
        sink_text(sink, ",\"line\":");
        sink_integer(sink, function.line);
    }
    if (labels->count) {
        sink_text(sink, is_lua ? "," : "");
        trace_put_labels(trace, labels);
    }
    sink_text(sink, "}}");
}
