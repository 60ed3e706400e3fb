/* The first lines of a diff's text report: both totals, the change, and how sure it is. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/comparison.h"
#include "core/profile/export/text.h"
#include "core/profile/noise.h"
#include "core/profile/suspended.h"

static const char *subject_of(const Report *report) {
    static const char *const OF_TIME[] = {" of cpu time", " of wall time"};
    static const char *const OF_ALLOCATIONS[] = {" allocated", " blocks allocated",
                                                 " not yet freed", " blocks not yet freed",
                                                 " at the peak"};
    ProfileKind kind = report->profile->facts.kind;
    return kind == PROFILE_ALLOC ? OF_ALLOCATIONS[report->metric]
           : report->metric      ? " samples"
                                 : OF_TIME[kind];
}

/* `1.00 MB -> 900 kB allocated, -100 kB (-10.0%)` */
static void put_change(const Report *report, int64_t base, int64_t change, const char *subject,
                       Sink *sink) {
    Unit unit = profile_unit(report->profile, report->metric);
    if (!profile_knows_base(report->profile)) {
        sink_between(sink, "", text_amount(report, change), subject);
        sink_text(sink, " against the base\n");
        return;
    }
    sink_between(sink, "", unit_spelling(unit)(base), " -> ");
    sink_between(sink, "", unit_spelling(unit)(base + change), subject);
    if (!change)
        sink_text(sink, ", no change");
    else
        sink_between(sink, ", ", text_amount(report, change), "");
    if (change && base)
        sink_between(sink, " (", units_change(change, base), ")");
    sink_char(sink, '\n');
}

static void put_total(const Report *report, const char *subject, Sink *sink) {
    put_change(report, text_whole(report), report->profile->totals[report->metric], subject, sink);
}

static void put_split(const Report *report, Sink *sink) {
    const Charges *base = &report->profile->comparison.base;
    size_t metric = report->metric;
    TimeSplit split;
    sink_fail(sink, query_time_split(report->profile, &split));
    sink_text(sink, "Running: ");
    put_change(report, base->running[metric], split.totals.running[metric], "", sink);
    sink_text(sink, "Suspended: ");
    put_change(report, base->suspended[metric], split.totals.suspended[metric], "", sink);
}

static void put_interval(const Report *report, Sink *sink) {
    const Comparison *comparison = &report->profile->comparison;
    int64_t base = text_whole(report);
    int64_t change = report->profile->totals[report->metric];
    int64_t margin = comparison->margins[report->metric];
    sink_between(sink, "Means of ", units_count(comparison->run_counts[BASE]), " and ");
    sink_between(sink, "", units_count(comparison->run_counts[NEW]), " runs");
    if (!margin) {
        sink_text(sink, ", which did not vary.\n");
        return;
    }
    sink_between(sink, ". 95% interval: ",
                 base ? units_change(change - margin, base) : text_amount(report, change - margin),
                 " to ");
    sink_between(sink, "",
                 base ? units_change(change + margin, base) : text_amount(report, change + margin),
                 llabs(change) <= margin ? ", so the change is within the noise.\n"
                                         : ", so the change is beyond the noise.\n");
}

void text_put_diff_heading(const Report *report, Sink *sink) {
    const Profile *profile = report->profile;
    Span title = profile_string(profile, profile->title);
    escape_plain(sink, title, "");
    sink_text(sink, title.size ? ": " : "");
    put_total(report, subject_of(report), sink);
    if (profile_has_margins(profile))
        put_interval(report, sink);
    else if (profile_knows_base(profile) &&
             (profile->facts.kind != PROFILE_ALLOC || profile->facts.interval))
        sink_text(sink, "One run a side cannot tell noise from change; compare several, as with "
                        "lprof diff --vs.\n");
    if (profile_has_suspended(profile))
        put_split(report, sink);
    if (profile->facts.kind == PROFILE_ALLOC && report->metric != METRIC_PEAK_BYTES) {
        sink_text(sink, profile->facts.peak ? "Peak: " : "Peak: not recorded\n");
        if (profile->facts.peak)
            put_total(&(Report){profile, .metric = METRIC_PEAK_BYTES}, "", sink);
    }
    if (profile->why_empty)
        sink_text(sink, profile->why_empty);
    else if (text_whole(report) && profile->magnitudes[report->metric])
        sink_text(sink,
                  profile_has_suspended(profile)
                      ? "Percentages are of the base's running time, or of its suspended time.\n"
                      : "Percentages are of the base's total.\n");
}
