/* The report for terminals. Its layout is for people, and may change. */
#include "core/profile/export/text.h"

#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/derive.h"
#include "core/profile/query.h"
#include "core/profile/suspended.h"

enum {
    SUMMARY_FUNCTIONS = 15,
    SUMMARY_WAITS = 8,
    SUMMARY_ZONES = 10,
    SUMMARY_OTHERS = 5,
    CHOICES = 20,
    DEFAULT_ROWS = 50,
    DEEPEST_INDENT = 40
};
enum { ENOUGH_SAMPLES = 100 };

/* Suspended time can be thousands of times the running time, so the two are shown apart. */
typedef struct {
    Report whole;
    Report running;
    Report suspended; /* without a profile if there is no such time */
} Parts;

static ShortString text_amount(const Report *report, int64_t value) {
    static ShortString (*const SPELLINGS[])(int64_t) = {[UNIT_NANOSECONDS] = units_duration,
                                                        [UNIT_COUNT] = units_count,
                                                        [UNIT_BYTES] = units_bytes};
    ShortString (*spell)(int64_t) = SPELLINGS[profile_unit(report->profile, report->metric)];
    return report->profile->facts.is_diff ? units_signed(value, spell) : spell(value);
}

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

static void put_heading(const Parts *parts, Sink *sink) {
    static const char *const SUBJECTS[] = {" of cpu time", " of wall time", " allocated"};
    const Report *report = &parts->running;
    const Profile *profile = report->profile;
    const Profile *suspended = parts->suspended.profile;
    const ProfileFacts *facts = &profile->facts;
    Span title = profile_string(profile, profile->title);
    escape_plain(sink, title, "");
    sink_between(sink, title.size ? ": " : "", text_amount(&(Report){profile}, profile->totals[0]),
                 SUBJECTS[facts->kind]);
    if (suspended)
        sink_between(sink, " running and ", text_amount(&(Report){suspended}, suspended->totals[0]),
                     " suspended");
    if (facts->is_diff) {
        sink_text(sink, " against the base; shares are of all that changed\n");
        if (facts->kind == PROFILE_ALLOC)
            text_put_peak(profile, sink);
        put_metric(report, sink);
        return;
    }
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

void text_add_share(TextTable *grid, const Report *report, int64_t value, int64_t whole) {
    text_table_short_cell(grid, text_amount(report, value));
    text_table_short_cell(grid, units_percent(value, whole));
}

static void add_amount(TextTable *grid, const Report *report, int64_t value) {
    text_add_share(grid, report, value, report->profile->magnitudes[report->metric]);
}

void text_add_place(TextTable *grid, const Profile *profile, StringId source, uint32_t line) {
    text_table_cell(grid, profile_string(profile, source));
    if (line)
        text_table_append_short(grid, ":", units_decimal(line, 0), "");
}

void text_add_function(TextTable *grid, const Profile *profile, Function function, uint32_t depth) {
    text_table_cell(grid, span_of(""));
    for (uint32_t level = 1; level < depth && level < DEEPEST_INDENT; level++)
        text_table_append(grid, span_of("  "));
    text_table_append(grid, profile_string(profile, function.name));
    text_add_place(grid, profile, function.source, function.line);
}

static void put_rows(const Report *report, bool lines, size_t limit, Sink *sink) {
    Rows rows = {0};
    sink_fail(sink,
              (lines ? query_lines : query_functions)(report->profile, report->metric, &rows));
    if (!rows.count) {
        VEC_FREE(&rows);
        return;
    }
    TextTable grid = {.alignment = lines ? "rrlp" : "rrrrlp"};
    text_table_row(&grid,
                   lines ? (const char *[]){"Self", "", "In function", "Line"}
                         : (const char *[]){"Self", "", "Total", "", "Function", "Defined at"});
    size_t shown = rows.count < limit ? rows.count : limit;
    /* What shrank most is at the end of a diff, and matters as much as what grew. */
    size_t from_end = report->profile->facts.is_diff ? shown / 2 : 0;
    for (size_t i = 0; i < shown; i++) {
        const Row *row = &rows.items[i < shown - from_end ? i : rows.count - (shown - i)];
        Function function = profile_function(report->profile, row->function);
        function.line = row->line;
        add_amount(&grid, report, row->self);
        if (!lines)
            add_amount(&grid, report, row->total);
        text_add_function(&grid, report->profile, function, 0);
    }
    text_table_finish(&grid, rows.count - shown, sink);
    VEC_FREE(&rows);
}

static void put_accounts(const Report *report, const Accounts *rows, Span heading, size_t limit,
                         Sink *sink) {
    TextTable grid = {.alignment = "rrl"};
    text_table_cell(&grid, span_of("Self"));
    text_table_cell(&grid, span_of(""));
    text_table_cell(&grid, heading);
    size_t shown = rows->count < limit ? rows->count : limit;
    for (size_t i = 0; i < shown; i++) {
        add_amount(&grid, report, rows->items[i].self);
        text_table_cell(&grid, rows->items[i].name);
    }
    text_table_finish(&grid, rows->count - shown, sink);
}

/* The summary leaves the table out if it is empty, or if nothing has an owner. */
static void put_breakdown(const Report *report, bool owners, size_t limit, Sink *sink) {
    Accounts rows = {0};
    sink_fail(sink, (owners ? query_owners : query_types)(report->profile, report->metric, &rows));
    bool trivial = !rows.count || (rows.count == 1 && span_is(rows.items[0].name, SHARED_OWNER));
    if (!trivial || report->view != VIEW_SUMMARY)
        put_accounts(report, &rows, span_of(owners ? "Owner" : "Type"), limit, sink);
    VEC_FREE(&rows);
}

static size_t limit_or(const Report *report, size_t usual) {
    return report->limit ? report->limit : usual;
}

static void put_summary(const Parts *parts, Sink *sink) {
    const Report *whole = &parts->whole;
    size_t limit = limit_or(whole, SUMMARY_OTHERS);
    put_rows(&parts->running, false, limit_or(whole, SUMMARY_FUNCTIONS), sink);
    put_rows(&parts->running, true, limit, sink);
    put_breakdown(&parts->running, false, limit, sink);
    put_breakdown(&parts->running, true, limit, sink);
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
    if (report->view == VIEW_FUNCTIONS || report->view == VIEW_LINES)
        put_rows(report, report->view == VIEW_LINES, limit, sink);
    else if (report->view == VIEW_TYPES || report->view == VIEW_OWNERS)
        put_breakdown(report, report->view == VIEW_OWNERS, limit, sink);
    else
        text_put_tree(report, limit, sink);
}

static void put_parts(const Parts *parts, Sink *sink) {
    const Report *whole = &parts->whole;
    size_t limit = limit_or(whole, DEFAULT_ROWS);
    put_heading(parts, sink);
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
    Report choices = {.profile = report->profile, .metric = report->metric, .view = VIEW_LABELS};
    for (size_t i = 0; i < selection->label_count; i++) {
        choices.key = selection->labels[i].key;
        text_put_labels(&choices, CHOICES, sink);
    }
    choices.view = VIEW_ZONES;
    if (selection->zone.bytes)
        text_put_zones(&choices, CHOICES, sink);
}

void write_text(const Report *report, Sink *sink) {
    Profile *selected = NULL;
    Profile *running = NULL;
    Profile *suspended = NULL;
    sink_fail(sink, profile_select(report->profile, &report->selection, &selected));
    const Profile *whole = selected ? selected : report->profile;
    if (profile_has_suspended(whole)) {
        sink_fail(sink, profile_of_suspension(whole, false, &running));
        sink_fail(sink, profile_of_suspension(whole, true, &suspended));
    }
    Parts parts = {*report, *report, *report};
    parts.whole.profile = whole;
    parts.running.profile = running ? running : whole;
    parts.suspended.profile = suspended;
    if (!sink->status)
        put_parts(&parts, sink);
    if (selected && selected->why_empty)
        put_choices(report, sink);
    profile_release(selected);
    profile_release(running);
    profile_release(suspended);
}
