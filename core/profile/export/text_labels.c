/* The tables of labels and of zones. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/export/text.h"
#include "core/profile/label_query.h"
#include "core/profile/label_spelling.h"
#include "core/profile/noise.h"

enum { SUMMARY_KEYS = 5 };

/* What both tables need in order to show amounts. */
typedef struct {
    const Report *report;
    bool is_split; /* running and suspended time have a column each, with shares of their own */
    int64_t running;
    int64_t suspended;
    Noise noise;
} Columns;

/* Of a label's value, or with ZONE_KEY of a zone. Its suspended amount has the next key. */
static uint64_t charges_key(Span key, Span name) {
    return hash_span(hash_span(0, key), name);
}

static void list_charges(Noise *noise, uint64_t key, const Charges *charges, size_t metric) {
    noise_add(noise, key, charges->running[metric]);
    noise_add(noise, key + 1, charges->suspended[metric]);
}

static Status list_amounts(const Profile *run, const void *report, Noise *noise) {
    size_t metric = ((const Report *)report)->metric;
    LabelRows labels = {0};
    ZoneRows zones = {0};
    Status status = query_labels(run, metric, NULL, &labels);
    status = status ? status : query_zones(run, &zones);
    for (size_t at = 0; at < labels.count; at++) {
        const LabelRow *row = &labels.items[at];
        list_charges(noise, charges_key(row->key, row->name), &row->charges, metric);
    }
    for (size_t at = 0; at < zones.count; at++) {
        const ZoneRow *row = &zones.items[at];
        list_charges(noise, charges_key(span_of(ZONE_KEY), row->name), &row->charges, metric);
    }
    VEC_FREE(&labels);
    VEC_FREE(&zones);
    return status;
}

/* The caller frees its noise. */
static Columns columns_of(const Report *report, Sink *sink) {
    const Profile *profile = report->profile;
    TimeSplit split;
    sink_fail(sink, query_time_split(profile, &split));
    const Charges *wholes = profile->facts.is_diff ? &profile->comparison.base : &split.magnitudes;
    Columns columns = {report, profile_has_suspended(profile), wholes->running[report->metric],
                       wholes->suspended[report->metric]};
    sink_fail(sink, noise_measure(profile, list_amounts, report, &columns.noise));
    return columns;
}

static void add_headings(TextTable *grid, const Columns *columns, const char *unsplit) {
    const char *headings[] = {columns->is_split ? "Running" : unsplit, "", "Suspended", ""};
    for (size_t i = 0; i < (columns->is_split ? 4 : 2); i++)
        text_table_cell(grid, span_of(headings[i]));
}

static void add_charges(TextTable *grid, const Columns *columns, uint64_t key,
                        const Charges *charges) {
    const Report *report = columns->report;
    text_add_share(grid, report, charges->running[report->metric], columns->running,
                   noise_margin_of(&columns->noise, key));
    if (columns->is_split)
        text_add_share(grid, report, charges->suspended[report->metric], columns->suspended,
                       noise_margin_of(&columns->noise, key + 1));
}

static void put_key(const Columns *columns, const LabelRow *rows, size_t count, size_t limit,
                    Sink *sink) {
    TextTable grid = {.alignment = columns->is_split ? "rrrrl" : "rrl"};
    add_headings(&grid, columns, "Self");
    text_table_cell(&grid, label_text_shown(rows->key));
    size_t shown = count < limit ? count : limit;
    for (size_t i = 0; i < shown; i++) {
        const LabelRow *row = &rows[i];
        add_charges(&grid, columns, charges_key(row->key, row->name), &row->charges);
        text_table_cell(&grid, label_text_shown(row->name));
    }
    text_table_finish(&grid, count - shown, sink);
}

/* Ranks by the share of running time plus the share of suspended time. Plain sums would let the
 * values that wait long push out those that compute. */
static void rank_by_shares(const Columns *columns, LabelRows *rows) {
    size_t metric = columns->report->metric;
    for (size_t i = 0; i < rows->count; i++) {
        const Charges *charges = &rows->items[i].charges;
        rows->items[i].rank =
            (double)llabs(charges->running[metric]) / (double)larger(columns->running, 1) +
            (double)llabs(charges->suspended[metric]) / (double)larger(columns->suspended, 1);
    }
    label_rows_sort(rows);
}

static void put_missing_key(const Profile *profile, Span key, Sink *sink) {
    LabelRows rows = {0};
    sink_fail(sink, query_labels(profile, ANY_METRIC, NULL, &rows));
    sink_text(sink, "\nNo sample has the label '");
    escape_plain(sink, key, "");
    sink_text(sink,
              rows.count ? "'. The keys are: " : "', or any other; set one with lprof.label.");
    for (size_t i = 0; i < rows.count; i++) {
        if (i && rows.items[i].group == rows.items[i - 1].group)
            continue;
        sink_text(sink, i ? ", " : "");
        escape_plain(sink, label_text_shown(rows.items[i].key), "");
    }
    sink_char(sink, '\n');
    VEC_FREE(&rows);
}

/* The summary leaves out a key if all samples have one value of it. */
void text_put_labels(const Report *report, size_t limit, Sink *sink) {
    bool is_summary = report->view == VIEW_SUMMARY;
    Span key = is_summary ? report->key : label_key_meant(report->profile, report->key);
    if (!is_summary && (span_is(key, ZONE_KEY) || !profile_has_label_key(report->profile, key))) {
        put_missing_key(report->profile, key, sink);
        return;
    }
    Columns columns = columns_of(report, sink);
    LabelRows rows = {0};
    sink_fail(sink, query_labels(report->profile, report->metric, is_summary ? NULL : &key, &rows));
    rank_by_shares(&columns, &rows);
    int64_t keys = 0;
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        while (end < rows.count && rows.items[end].group == rows.items[first].group)
            end++;
        if ((end - first > 1 || !is_summary) && ++keys <= SUMMARY_KEYS)
            put_key(&columns, &rows.items[first], end - first, limit, sink);
    }
    if (keys > SUMMARY_KEYS)
        sink_between(sink, "\nKeys of labels not shown: ", units_count(keys - SUMMARY_KEYS), "\n");
    noise_free(&columns.noise);
    VEC_FREE(&rows);
}

static void add_tally(TextTable *grid, ZoneTally tally, bool is_diff) {
    text_table_short_cell(grid, is_diff ? units_signed(tally.count, units_count)
                                        : units_count(tally.count));
    text_table_short_cell(grid, is_diff ? units_signed(tally.total, units_duration)
                                        : units_duration(tally.total));
    text_table_short_cell(grid, units_duration(tally.longest));
}

static void put_zones(const Report *report, const ZoneRows *rows, size_t limit, Sink *sink) {
    static const char *const TALLY_HEADINGS[] = {"Count", "Elapsed", "Longest"};
    static const char *const AMOUNT_HEADINGS[] = {"CPU", "Running", "Allocated"};
    static const char ALIGNMENT[] = "rrrrrrrl";
    const ProfileFacts *facts = &report->profile->facts;
    Columns columns = columns_of(report, sink);
    bool has_tallies = report->profile->zones.count > 0;
    TextTable grid = {.alignment = ALIGNMENT + (has_tallies ? 0 : 3) + (columns.is_split ? 0 : 2)};
    for (size_t i = 0; has_tallies && i < COUNT_OF(TALLY_HEADINGS); i++)
        text_table_cell(&grid, span_of(TALLY_HEADINGS[i]));
    add_headings(&grid, &columns, report->metric ? "Inside" : AMOUNT_HEADINGS[facts->kind]);
    text_table_cell(&grid, span_of("Zone"));
    size_t shown = rows->count < limit ? rows->count : limit;
    for (size_t i = 0; i < shown; i++) {
        const ZoneRow *row = &rows->items[i];
        if (has_tallies)
            add_tally(&grid, row->tally, facts->is_diff);
        add_charges(&grid, &columns, charges_key(span_of(ZONE_KEY), row->name), &row->charges);
        text_table_cell(&grid, label_text_shown(row->name));
    }
    text_table_finish(&grid, rows->count - shown, sink);
    noise_free(&columns.noise);
}

void text_put_zones(const Report *report, size_t limit, Sink *sink) {
    ZoneRows rows = {0};
    sink_fail(sink, query_zones(report->profile, &rows));
    zone_rows_sort_by_size(&rows);
    if (rows.count)
        put_zones(report, &rows, limit, sink);
    else if (report->view == VIEW_ZONES)
        sink_text(sink, "\nNo zones; open them with lprof.zone(name).\n");
    VEC_FREE(&rows);
}
