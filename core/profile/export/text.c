/* The report for terminals. Its layout is for people, and may change. */
#include "core/profile/export/text.h"

#include "core/format/escape.h"
#include "core/profile/suspended.h"

enum {
    SUMMARY_FUNCTIONS = 15,
    SUMMARY_WAITS = 8,
    SUMMARY_ZONES = 10,
    SUMMARY_OTHERS = 5,
    CHOICES = 20,
    CALLER_ROWS = 15,
    DEFAULT_ROWS = 50,
};

/* Suspended time can be thousands of times the running time, so the two are shown apart. */
typedef struct {
    Report whole;
    Report running;
    Report suspended; /* without a profile if there is no such time */
} Parts;

static size_t limit_or(const Report *report, size_t usual) {
    return report->limit ? report->limit : usual;
}

static void put_summary(const Parts *parts, Sink *sink) {
    const Report *whole = &parts->whole;
    size_t limit = limit_or(whole, SUMMARY_OTHERS);
    text_put_functions(&parts->running, limit_or(whole, SUMMARY_FUNCTIONS), sink);
    text_put_lines(&parts->running, limit, sink);
    text_put_breakdown(&parts->running, false, limit, sink);
    text_put_breakdown(&parts->running, true, limit, sink);
    if (parts->suspended.profile)
        text_put_waits(&parts->suspended, limit_or(whole, SUMMARY_WAITS), sink);
    text_put_labels(whole, limit, sink);
    text_put_zones(whole, limit_or(whole, SUMMARY_ZONES), sink);
    if (whole->profile->host_frames.count)
        text_put_host_frames(whole, limit, sink);
}

/* The views that have one table for running time, and another for suspended time. */
static void put_part(const Report *report, const char *caption, Sink *sink) {
    size_t limit = limit_or(report, DEFAULT_ROWS);
    if (!report->profile || !report->profile->magnitudes[report->metric])
        return;
    sink_text(sink, caption);
    if (report->view == VIEW_FUNCTIONS)
        text_put_functions(report, limit, sink);
    else if (report->view == VIEW_LINES)
        text_put_lines(report, limit, sink);
    else if (report->view == VIEW_CALLERS)
        text_put_callers(report, limit_or(report, CALLER_ROWS), sink);
    else if (report->view == VIEW_TYPES || report->view == VIEW_OWNERS)
        text_put_breakdown(report, report->view == VIEW_OWNERS, limit, sink);
    else
        text_put_tree(report, limit, sink);
}

static void put_parts(const Parts *parts, Sink *sink) {
    const Report *whole = &parts->whole;
    size_t limit = limit_or(whole, DEFAULT_ROWS);
    if (whole->profile->facts.is_diff)
        text_put_diff_heading(whole, sink);
    else
        text_put_heading(&parts->running, &parts->suspended, sink);
    if (whole->profile->filters.size && !whole->profile->why_empty) {
        sink_text(sink, "Filtered by ");
        escape_plain(sink, short_string_span(&whole->profile->filters), "");
        sink_text(sink, ".\n");
    }
    warnings_put_text(&whole->profile->warnings, "Warning:", sink);
    if (whole->profile->why_empty && !whole->profile->zones.count)
        return;
    if (whole->view == VIEW_SUMMARY) {
        put_summary(parts, sink);
    } else if (whole->view == VIEW_FRAMES) {
        text_put_host_frames(whole, limit, sink);
    } else if (whole->view == VIEW_LABELS) {
        text_put_labels(whole, limit, sink);
    } else if (whole->view == VIEW_ZONES) {
        text_put_zones(whole, limit, sink);
    } else {
        put_part(&parts->running, parts->suspended.profile ? "\nRunning\n" : "", sink);
        put_part(&parts->suspended, "\nSuspended\n", sink);
    }
}

/* Shows what a filter that left nothing could have asked for. */
static void put_choices(const Report *report, Sink *sink) {
    const Selection *selection = &report->selection;
    Report choices = {.profile = report->unfiltered, .metric = report->metric, .view = VIEW_LABELS};
    for (size_t i = 0; i < selection->label_count; i++) {
        choices.key = selection->labels[i].key;
        text_put_labels(&choices, CHOICES, sink);
    }
    choices.view = VIEW_ZONES;
    if (selection->zones.count)
        text_put_zones(&choices, CHOICES, sink);
}

/* A saved diff has no runs to be filtered, but does know how much of its base was suspended. */
static Profile *select_part(const Profile *whole, Suspension suspension, Sink *sink) {
    Profile *part = NULL;
    sink_fail(sink, profile_select(whole, &(Selection){.suspension = suspension}, &part));
    if (part) {
        Charges *base = &part->comparison.base;
        *base = whole->comparison.base;
        memset(suspension == ONLY_RUNNING ? base->suspended : base->running, 0,
               sizeof base->running);
        part->why_empty = NULL;
    }
    return part;
}

void write_text(const Report *report, Sink *sink) {
    bool is_split = profile_has_suspended(report->profile);
    Profile *running = is_split ? select_part(report->profile, ONLY_RUNNING, sink) : NULL;
    Profile *suspended = is_split ? select_part(report->profile, ONLY_SUSPENDED, sink) : NULL;
    Parts parts = {*report, *report, *report};
    parts.running.profile = running ? running : report->profile;
    parts.suspended.profile = suspended;
    if (!sink->status)
        put_parts(&parts, sink);
    if (report->profile->why_empty)
        put_choices(report, sink);
    profile_release(running);
    profile_release(suspended);
}
