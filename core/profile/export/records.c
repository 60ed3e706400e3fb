#include "core/profile/export/records.h"

#include "core/profile/comparison.h"
#include "core/profile/export/row_table.h"
#include "core/profile/label_query.h"
#include "core/profile/stack_filters.h"

enum { NANO_DIGITS = 9 };

static void put_amount(Data *data, const char *key, const Profile *profile, size_t metric,
                       int64_t value) {
    bool timed = profile_unit(profile, metric) == UNIT_NANOSECONDS;
    data_decimal(data, key, value, timed ? NANO_DIGITS : 0);
}

static void put_function(Data *data, const Profile *profile, Function function) {
    data_string(data, "name", profile_string(profile, function.name));
    data_string(data, "source", profile_string(profile, function.source));
    data_integer(data, "line", function.line & ~REMOVED_LINE);
    if (function.line & REMOVED_LINE)
        data_boolean(data, "removed", true);
    data_string(data, "kind", span_of(FUNCTION_KIND_NAMES[function.kind]));
}

static void put_totals(Data *data, const char *key, const Profile *profile, const int64_t *totals,
                       size_t count) {
    data_open(data, key, '{');
    for (size_t metric = 0; metric < count; metric++)
        put_amount(data, metrics_of(profile->facts.kind)->names[metric], profile, metric,
                   totals[metric]);
    data_close(data, '}');
}

static void put_comparison(Data *data, const Profile *profile) {
    const Comparison *comparison = &profile->comparison;
    int64_t base[MAX_METRICS];
    for (size_t metric = 0; metric < MAX_METRICS; metric++)
        base[metric] = charges_sum(&comparison->base, metric);
    put_totals(data, "base", profile, base, profile_metric_count(profile));
    if (profile_has_margins(profile))
        put_totals(data, "margins", profile, comparison->margins, profile_metric_count(profile));
    data_open(data, "runs", '{');
    data_integer(data, "base", comparison->run_counts[BASE]);
    data_integer(data, "new", comparison->run_counts[NEW]);
    data_close(data, '}');
}

void record_info(const void *report, Data *data, const char *key) {
    const Profile *profile = ((const Report *)report)->profile;
    const ProfileFacts *facts = &profile->facts;
    TimeSplit split;
    sink_fail(data->sink, query_time_split(profile, &split));
    data_open(data, key, '{');
    data_text(data, "kind", PROFILE_KIND_NAMES[facts->kind]);
    data_string(data, "title", profile_string(profile, profile->title));
    data_decimal(data, "duration", facts->duration, NANO_DIGITS);
    data_integer(data, "samples", profile_samples(profile));
    data_decimal(data, "rate", (int64_t)(split.rate * 1e6), 6);
    if (facts->kind == PROFILE_ALLOC) {
        data_integer(data, "sample_bytes", facts->interval);
    } else {
        data_decimal(data, "interval", facts->interval, NANO_DIGITS);
        data_text(data, "clock", PROFILE_KIND_NAMES[facts->kind]);
        data_text(data, "timer", TIMER_NAMES[facts->timer]);
    }
    if (facts->kind == PROFILE_WALL)
        data_decimal(data, "suspended", split.totals.suspended[METRIC_TIME], NANO_DIGITS);
    if (facts->is_diff)
        data_boolean(data, "diff", true);
    data_integer(data, "dropped", facts->dropped);
    data_integer(data, "frames", facts->host_frame_count);
    if (facts->slow_frames)
        data_decimal(data, "slow_frames", facts->slow_frames, NANO_DIGITS);
    put_totals(data, "totals", profile, profile->totals, profile_metric_count(profile));
    if (profile_knows_base(profile))
        put_comparison(data, profile);
    warnings_put_data(&profile->warnings, data);
    data_close(data, '}');
}

static void put_row_amount(Data *data, const RowTable *table, const Row *row, RowOrder amount) {
    static const char *const MARGINS[] = {"self_margin", "total_margin"};
    const Report *report = table->report;
    put_amount(data, ROW_ORDER_NAMES[amount], report->profile, report->metric,
               amount == BY_SELF ? row->self : row->total);
    if (noise_is_known(&table->noise))
        put_amount(data, MARGINS[amount], report->profile, report->metric,
                   row_table_margin(table, row, amount));
}

static void put_rows(const Report *report, Data *data, const char *key, RowSubject subject) {
    RowTable table = {report, subject};
    sink_fail(data->sink, row_table_fill(&table, false));
    data_open(data, key, '[');
    for (size_t i = 0; i < table.rows.count && i < report->limit; i++) {
        const Row *row = &table.rows.items[i];
        Function function = profile_function(report->profile, row->function);
        function.line = row->line;
        data_open(data, NULL, '{');
        put_function(data, report->profile, function);
        if (subject == OF_FUNCTIONS || subject == OF_LINES)
            put_row_amount(data, &table, row, BY_SELF);
        if (subject != OF_LINES)
            put_row_amount(data, &table, row, BY_TOTAL);
        data_close(data, '}');
    }
    data_close(data, ']');
    row_table_free(&table);
}

void record_functions(const void *subject, Data *data, const char *key) {
    Report report = *(const Report *)subject;
    Profile *files = NULL;
    if (report.grouping == BY_FILE)
        sink_fail(data->sink, profile_by_file(report.profile, (Span){0}, &files));
    report.profile = files ? files : report.profile;
    put_rows(&report, data, key, OF_FUNCTIONS);
    profile_release(files);
}

void record_lines(const void *report, Data *data, const char *key) {
    put_rows(report, data, key, OF_LINES);
}

void record_callers(const void *report, Data *data, const char *key) {
    put_rows(report, data, key, OF_CALLERS);
}

void record_callees(const void *report, Data *data, const char *key) {
    put_rows(report, data, key, OF_CALLEES);
}

static void put_breakdown(const Report *report, Data *data, const char *key,
                          Status (*query)(const Profile *, size_t, BreakdownRows *)) {
    BreakdownRows rows = {0};
    sink_fail(data->sink, query(report->profile, report->metric, &rows));
    data_open(data, key, '[');
    for (size_t i = 0; i < rows.count && i < report->limit; i++) {
        data_open(data, NULL, '{');
        data_string(data, "name", rows.items[i].name);
        put_amount(data, "self", report->profile, report->metric, rows.items[i].self);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

void record_types(const void *report, Data *data, const char *key) {
    put_breakdown(report, data, key, query_types);
}

void record_owners(const void *report, Data *data, const char *key) {
    put_breakdown(report, data, key, query_owners);
}

/* Without a key, it gives the rows of each key in turn. The limit is for each. */
void record_labels(const void *subject, Data *data, const char *key) {
    const Report *report = subject;
    bool has_key = report->key.size || report->view == VIEW_LABELS;
    LabelRows rows = {0};
    sink_fail(data->sink,
              query_labels(report->profile, report->metric, has_key ? &report->key : NULL, &rows));
    data_open(data, key, '[');
    for (size_t i = 0, first = 0; i < rows.count; i++) {
        const LabelRow *row = &rows.items[i];
        first = row->group == rows.items[first].group ? first : i;
        if (i - first >= report->limit)
            continue;
        data_open(data, NULL, '{');
        data_string(data, "key", row->key);
        data_string(data, "name", row->name);
        put_amount(data, "self", report->profile, report->metric,
                   charges_sum(&row->charges, report->metric));
        put_amount(data, "suspended", report->profile, report->metric,
                   row->charges.suspended[report->metric]);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

void record_zones(const void *subject, Data *data, const char *key) {
    const Report *report = subject;
    ZoneRows rows = {0};
    sink_fail(data->sink, query_zones(report->profile, &rows));
    data_open(data, key, '[');
    for (size_t i = 0, shown = 0; i < rows.count && shown < report->limit; i++) {
        const ZoneRow *row = &rows.items[i];
        if (!row->is_counted)
            continue;
        data_open(data, NULL, '{');
        data_string(data, "name", row->name);
        data_integer(data, "count", row->tally.count);
        data_decimal(data, "total", row->tally.total, NANO_DIGITS);
        data_decimal(data, "longest", row->tally.longest, NANO_DIGITS);
        data_close(data, '}');
        shown++;
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

void record_frames(const void *subject, Data *data, const char *key) {
    const Report *report = subject;
    HostFrameSeries host_frames = {0};
    sink_fail(data->sink, query_host_frames(report->profile, &host_frames));
    data_open(data, key, '[');
    for (size_t i = 0; i < host_frames.count && i < report->limit; i++) {
        const HostFrame *frame = &host_frames.items[i];
        data_open(data, NULL, '{');
        data_integer(data, "index", frame->index);
        data_decimal(data, "duration", frame->duration, NANO_DIGITS);
        data_decimal(data, "gc_time", frame->gc_time, NANO_DIGITS);
        data_integer(data, "allocated", frame->allocated);
        data_boolean(data, "kept", frame->kept);
        put_totals(data, "totals", report->profile, frame->totals, HOST_FRAME_METRICS);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&host_frames);
}

void record_heap_sizes(const void *report, Data *data, const char *key) {
    const SizeSeries *sizes = &((const Report *)report)->profile->heap_sizes;
    data_open(data, key, '[');
    for (size_t i = 0; i < sizes->count; i++) {
        data_open(data, NULL, '{');
        data_decimal(data, "at", sizes->items[i].at, NANO_DIGITS);
        data_integer(data, "bytes", sizes->items[i].bytes);
        data_integer(data, "live_bytes", sizes->items[i].live_bytes);
        data_close(data, '}');
    }
    data_close(data, ']');
}

/* A flat list, since JSON parsers limit nesting. */
static void put_tree(Data *data, const Report *report) {
    const Profile *profile = report->profile;
    Outline outline = {0};
    sink_fail(data->sink, query_outline(profile, report->metric, &outline));
    data_open(data, "tree", '[');
    for (size_t i = 1; i < outline.count && !data->sink->status; i++) {
        const Branch *branch = &outline.items[i];
        data_open(data, NULL, '{');
        data_integer(data, "id", (int64_t)i);
        data_integer(data, "parent", branch->parent);
        put_function(data, profile, profile_function(profile, branch->function));
        put_amount(data, "self", profile, report->metric, branch->self);
        put_amount(data, "total", profile, report->metric, branch->total);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&outline);
}

void write_json(const Report *report, Sink *sink) {
    Data data = {.sink = sink};
    data_open(&data, NULL, '{');
    Report whole = *report;
    whole.limit = SIZE_MAX;
    record_info(&whole, &data, "info");
    data_string(&data, "metric",
                span_of(metrics_of(report->profile->facts.kind)->names[report->metric]));
    put_rows(&whole, &data, "functions", OF_FUNCTIONS);
    if (report->view == VIEW_CALLERS) {
        record_callers(&whole, &data, "callers");
        record_callees(&whole, &data, "callees");
    }
    record_lines(&whole, &data, "lines");
    record_types(&whole, &data, "types");
    record_owners(&whole, &data, "owners");
    if (pool_count(&report->profile->label_sets))
        record_labels(&whole, &data, "labels");
    if (report->profile->zones.count)
        record_zones(&whole, &data, "zones");
    record_frames(&whole, &data, "frames");
    if (report->profile->heap_sizes.count)
        record_heap_sizes(&whole, &data, "heap_sizes");
    put_tree(&data, report);
    data_close(&data, '}');
    sink_char(sink, '\n');
}
