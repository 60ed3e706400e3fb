/* The report for terminals. Its layout is for people, and may change. */
#include "core/profile/export/text.h"

#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/query.h"

#include <errno.h>
#include <stdlib.h>

enum { SUMMARY_FUNCTIONS = 15, SUMMARY_OTHERS = 5, DEFAULT_ROWS = 50, DEEPEST_INDENT = 40 };
enum { ENOUGH_SAMPLES = 100 };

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

static void put_heading(const Report *report, Sink *sink) {
    static const char *const SUBJECTS[] = {" of cpu time", " of wall time", " allocated"};
    const Profile *profile = report->profile;
    const ProfileFacts *facts = &profile->facts;
    Span title = profile_string(profile, profile->title);
    escape_plain(sink, title, "");
    sink_between(sink, title.size ? ": " : "", text_amount(&(Report){profile}, profile->totals[0]),
                 SUBJECTS[facts->kind]);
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
    if (facts->interval && profile_samples(profile) < ENOUGH_SAMPLES)
        sink_text(sink, "Too few samples to trust small shares; profile a longer run.\n");
}

/* Two cells: the amount and its share. */
static void add_amount(TextTable *grid, const Report *report, int64_t value) {
    text_table_short_cell(grid, text_amount(report, value));
    text_table_short_cell(grid, units_percent(value, report->profile->magnitudes[report->metric]));
}

/* Two cells: the name and the place. */
static void add_function(TextTable *grid, const Profile *profile, Function function,
                         uint32_t depth) {
    text_table_cell(grid, span_of(""));
    for (uint32_t level = 1; level < depth && level < DEEPEST_INDENT; level++)
        text_table_append(grid, span_of("  "));
    text_table_append(grid, profile_string(profile, function.name));
    text_table_cell(grid, profile_string(profile, function.source));
    if (function.line) {
        ShortString line = units_decimal(function.line, 0);
        text_table_append(grid, span_of(":"));
        text_table_append(grid, short_string_span(&line));
    }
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
        add_function(&grid, report->profile, function, 0);
    }
    text_table_finish(&grid, rows.count - shown, sink);
    VEC_FREE(&rows);
}

typedef struct {
    int64_t weight;
    size_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return a->index < b->index ? -1 : 1;
}

static int compare_indices(const void *left, const void *right) {
    return ((const Ranked *)left)->index < ((const Ranked *)right)->index ? -1 : 1;
}

/* Puts the `limit` heaviest branches first, in outline order. No branch outranks its parent. */
static size_t choose_branches(const Outline *outline, size_t limit, Ranked *ranked) {
    for (size_t i = outline->count; i-- > 1;) {
        const Branch *branch = &outline->items[i];
        ranked[i].index = i;
        if (ranked[i].weight < llabs(branch->total))
            ranked[i].weight = llabs(branch->total);
        if (ranked[branch->parent].weight < ranked[i].weight)
            ranked[branch->parent].weight = ranked[i].weight;
    }
    size_t count = outline->count - 1;
    qsort(ranked + 1, count, sizeof *ranked, compare_ranked);
    count = count < limit ? count : limit;
    qsort(ranked + 1, count, sizeof *ranked, compare_indices);
    return count;
}

static void put_tree(const Report *report, size_t limit, Sink *sink) {
    const Profile *profile = report->profile;
    bool inverted = report->view == VIEW_INVERTED;
    Outline outline = {0};
    VEC(Ranked) ranked = {0};
    Status status = query_outline(profile, report->metric, inverted, &outline);
    if (!status && !VEC_EXTEND(&ranked, outline.count))
        status = ENOMEM;
    sink_fail(sink, status);
    if (!status) {
        TextTable grid = {.alignment = inverted ? "rrlp" : "rrrrlp"};
        text_table_row(
            &grid, inverted ? (const char *[]){"Self", "", "Function and its callers", "Defined at"}
                            : (const char *[]){"Total", "", "Self", "", "Function", "Defined at"});
        size_t shown = choose_branches(&outline, limit, ranked.items);
        for (size_t i = 1; i <= shown; i++) {
            const Branch *branch = &outline.items[ranked.items[i].index];
            add_amount(&grid, report, branch->total);
            if (!inverted)
                add_amount(&grid, report, branch->self);
            add_function(&grid, profile, profile_function(profile, branch->function),
                         branch->depth);
        }
        text_table_finish(&grid, outline.count - 1 - shown, sink);
    }
    VEC_FREE(&outline);
    VEC_FREE(&ranked);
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

/* The summary leaves the table out if all samples have one value. */
static void put_labels(const Report *report, Span key, size_t limit, Sink *sink) {
    Accounts rows = {0};
    sink_fail(sink, query_labels(report->profile, report->metric, key, &rows));
    if (rows.count > 1 || report->view != VIEW_SUMMARY)
        put_accounts(report, &rows, key, limit, sink);
    VEC_FREE(&rows);
}

static void put_first_labels(const Report *report, size_t limit, Sink *sink) {
    Ids keys = {0};
    sink_fail(sink, query_label_keys(report->profile, &keys));
    for (size_t i = 0; i < keys.count && i < SUMMARY_OTHERS; i++)
        put_labels(report, profile_string(report->profile, keys.items[i]), limit, sink);
    VEC_FREE(&keys);
}

static void put_summary(const Report *report, Sink *sink) {
    size_t limit = report->limit ? report->limit : SUMMARY_OTHERS;
    put_rows(report, false, report->limit ? limit : SUMMARY_FUNCTIONS, sink);
    put_rows(report, true, limit, sink);
    put_breakdown(report, false, limit, sink);
    put_breakdown(report, true, limit, sink);
    put_first_labels(report, limit, sink);
    if (report->profile->host_frames.count)
        text_put_host_frames(report, limit, sink);
}

void write_text(const Report *report, Sink *sink) {
    size_t limit = report->limit ? report->limit : DEFAULT_ROWS;
    put_heading(report, sink);
    warnings_put_text(&report->profile->warnings, "Warning:", sink);
    if (report->view == VIEW_SUMMARY)
        put_summary(report, sink);
    else if (report->view == VIEW_FRAMES)
        text_put_host_frames(report, limit, sink);
    else if (!report->profile->magnitudes[report->metric])
        return;
    else if (report->view == VIEW_FUNCTIONS || report->view == VIEW_LINES)
        put_rows(report, report->view == VIEW_LINES, limit, sink);
    else if (report->view == VIEW_LABELS)
        put_labels(report, report->key, limit, sink);
    else if (report->view == VIEW_TYPES || report->view == VIEW_OWNERS)
        put_breakdown(report, report->view == VIEW_OWNERS, limit, sink);
    else
        put_tree(report, limit, sink);
}
