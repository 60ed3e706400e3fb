/* The report for terminals. Its layout is for people, and may change. */
#include "core/base/escape.h"
#include "core/base/grid.h"
#include "core/base/units.h"
#include "core/profile/query.h"
#include "core/profile/writers.h"

#include <errno.h>
#include <stdlib.h>

enum { SUMMARY_FUNCTIONS = 15, SUMMARY_LINES = 5, DEFAULT_ROWS = 50, DEEPEST_INDENT = 40 };
enum { ENOUGH_SAMPLES = 100 };

static void put_heading(const Profile *profile, Sink *sink) {
    const ProfileFacts *facts = &profile->facts;
    Span title = profile_string(profile, profile->title);
    escape_plain(sink, title, "");
    sink_text(sink, title.size ? ": " : "");
    int64_t time = profile->totals[METRIC_TIME];
    int64_t samples = profile->totals[METRIC_SAMPLES];
    sink_label(sink, facts->is_diff && time > 0 ? "+" : "", units_duration(time), " of ");
    sink_text(sink, PROFILE_KIND_NAMES[facts->kind]);
    if (facts->is_diff) {
        sink_text(sink, " time against the base; shares are of all that changed\n");
        return;
    }
    sink_label(sink, " time, ", units_count(samples), samples == 1 ? " sample" : " samples");
    if (samples)
        sink_label(sink, " at ", units_count((int64_t)(profile_rate(profile) + 0.5)), " Hz");
    sink_label(sink, ", ", units_duration(facts->duration), " elapsed\n");
    if (facts->dropped)
        sink_label(sink, "Samples dropped: ", units_count(facts->dropped), "\n");
    if (samples < ENOUGH_SAMPLES)
        sink_text(sink, "Too few samples to trust; profile a longer run.\n");
}

/* Two cells: the amount and its share. */
static void add_amount(Grid *grid, const Report *report, int64_t value) {
    const Profile *profile = report->profile;
    bool timed = metrics_of(profile->facts.kind)->units[report->metric] == UNIT_NANOSECONDS;
    Label amount = timed ? units_duration(value) : units_count(value);
    grid_cell(grid, span_of(profile->facts.is_diff && value > 0 ? "+" : ""));
    grid_append(grid, label_span(&amount));
    grid_label(grid, units_percent(value, profile->magnitudes[report->metric]));
}

/* Two cells: the name and the place. */
static void add_function(Grid *grid, const Profile *profile, Function function, uint32_t depth) {
    grid_cell(grid, span_of(""));
    for (uint32_t level = 1; level < depth && level < DEEPEST_INDENT; level++)
        grid_append(grid, span_of("  "));
    grid_append(grid, profile_string(profile, function.name));
    grid_cell(grid, profile_string(profile, function.source));
    if (function.line) {
        Label line = units_decimal(function.line, 0);
        grid_append(grid, span_of(":"));
        grid_append(grid, label_span(&line));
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
    Grid grid = {.alignment = lines ? "rrll" : "rrrrll"};
    grid_row(&grid, lines ? (const char *[]){"Self", "", "In function", "Line"}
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
    grid_finish(&grid, rows.count - shown, sink);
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
        Grid grid = {.alignment = inverted ? "rrll" : "rrrrll"};
        grid_row(&grid, inverted
                            ? (const char *[]){"Self", "", "Function and its callers", "Defined at"}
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
        grid_finish(&grid, outline.count - 1 - shown, sink);
    }
    VEC_FREE(&outline);
    VEC_FREE(&ranked);
}

void write_text(const Report *report, Sink *sink) {
    size_t limit = report->limit;
    put_heading(report->profile, sink);
    if (!report->profile->magnitudes[report->metric])
        return;
    if (report->view == VIEW_SUMMARY) {
        put_rows(report, false, limit ? limit : SUMMARY_FUNCTIONS, sink);
        put_rows(report, true, limit ? limit : SUMMARY_LINES, sink);
    } else if (report->view == VIEW_FUNCTIONS || report->view == VIEW_LINES) {
        put_rows(report, report->view == VIEW_LINES, limit ? limit : DEFAULT_ROWS, sink);
    } else {
        put_tree(report, limit ? limit : DEFAULT_ROWS, sink);
    }
}
