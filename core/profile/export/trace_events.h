/* Chrome's trace events, as the writers of the trace format share them. Each state is a "process"
 * there, and each kind of slice has a "thread" of it, which this code calls a lane. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/labels.h"

/* Perfetto drops slices that lie more than 512 deep. */
enum { DEEPEST_SLICE = 500 };

/* Viewers list them in this order. */
typedef enum {
    LANE_FRAMES,
    LANE_LABELS,
    LANE_ZONES,
    LANE_COLLECTOR,
    LANE_SAMPLES,
    LANE_COUNT,
} Lane;

typedef struct {
    const Profile *profile;
    Sink *sink;
    const Track *track; /* times count from its start */
    int64_t process;
    unsigned named_lanes; /* a bit for each */
    bool has_events;
    int64_t overlapping_zones; /* how many have been given an id */
} Trace;

/* The events that follow are the track's. */
void trace_begin_process(Trace *trace, const Track *track, Span name);

/* These two begin an event, whose further fields the caller may write before the closing brace.
 * Slices of one lane must nest, and of two with the same times the outer must come first. */
void trace_begin_event(Trace *trace, char phase, const char *category, Span name, int64_t time);
void trace_begin_slice(Trace *trace, Lane lane, Span name, int64_t start, int64_t end);

/* A slice for a stretch in a function. */
void trace_put_call(Trace *trace, FunctionId id, const Labels *labels, int64_t start, int64_t end);

/* Writes the field "labels", as an object. */
void trace_put_labels(Trace *trace, const Labels *labels);

/* Appends them as "key=value, key=value". */
void trace_spell_labels(const Profile *profile, const Labels *labels, ShortString *text);

/* The track's samples, with their labels, the collector and the heap's size at each. */
void trace_put_samples(Trace *trace);

/* The track's passes through zones. */
void trace_put_zones(Trace *trace);
