/* The first lines of a text report that is no diff. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/export/text.h"

enum { ENOUGH_SAMPLES = 100 };

static void put_time_totals(const Profile *profile, Sink *sink) {
    int64_t samples = profile->totals[METRIC_SAMPLES];
    sink_between(sink, ", ", units_count(samples), samples == 1 ? " sample" : " samples");
    if (samples)
        sink_between(sink, " at ", units_count((int64_t)(profile_rate(profile) + 0.5)), " Hz");
}

static void put_allocation_totals(const Profile *profile, Sink *sink) {
    sink_between(sink, " in ", units_count(profile->totals[METRIC_COUNT]), " blocks");
    sink_between(sink, ", ", units_bytes(profile->totals[METRIC_LIVE_BYTES]), " not yet freed");
    if (profile->facts.interval)
        sink_between(sink, ", estimated from ", units_count(profile->facts.blocks_seen),
                     " samples");
}

static void put_metric(const Report *report, Sink *sink) {
    if (report->metric) {
        sink_text(sink, "Showing ");
        sink_text(sink, metrics_of(report->profile->facts.kind)->names[report->metric]);
        sink_text(sink, ".\n");
    }
}

void text_put_heading(const Report *report, const Report *waits, Sink *sink) {
    static const char *const SUBJECTS[] = {" of cpu time", " of wall time", " allocated"};
    const Profile *profile = report->profile;
    const Profile *suspended = waits->profile;
    const ProfileFacts *facts = &profile->facts;
    Span title = profile_string(profile, profile->title);
    escape_plain(sink, title, "");
    sink_between(sink, title.size ? ": " : "", text_amount(&(Report){profile}, profile->totals[0]),
                 SUBJECTS[facts->kind]);
    if (suspended)
        sink_between(sink, " running and ", text_amount(&(Report){suspended}, suspended->totals[0]),
                     " suspended");
    (facts->kind == PROFILE_ALLOC ? put_allocation_totals : put_time_totals)(profile, sink);
    sink_between(sink, ", ", units_duration(facts->duration), " elapsed\n");
    if (facts->kind == PROFILE_ALLOC)
        text_put_peak(profile, sink);
    put_metric(report, sink);
    if (facts->slow_frames)
        sink_between(sink, "Stacks are kept only for frames over ",
                     units_duration(facts->slow_frames), ".\n");
    if (facts->dropped)
        sink_between(sink, "Samples dropped: ", units_count(facts->dropped), "\n");
    bool only_waits = suspended && !profile->tree.cells.count;
    if (profile->why_empty)
        sink_text(sink, profile->why_empty);
    else if (facts->interval && profile_samples(profile) < ENOUGH_SAMPLES && !only_waits)
        sink_text(sink, "Too few samples to trust small shares; profile a longer run.\n");
}
