#include "core/profile/export/records.h"

#include "core/profile/label_query.h"

enum { NANO_DIGITS = 9 };

static void put_amount(Data *data, const char *key, const Profile *profile, size_t metric,
                       int64_t value) {
    bool timed = profile_unit(profile, metric) == UNIT_NANOSECONDS;
    data_decimal(data, key, value, timed ? NANO_DIGITS : 0);
}

static void put_function(Data *data, const Profile *profile, Function function) {
    data_string(data, "name", profile_string(profile, function.name));
    data_string(data, "source", profile_string(profile, function.source));
    data_integer(data, "line", function.line);
    data_string(data, "kind", span_of(FUNCTION_KIND_NAMES[function.kind]));
}

static void put_totals(Data *data, const Profile *profile, const int64_t *totals, size_t count) {
    data_open(data, "totals", '{');
    for (size_t metric = 0; metric < count; metric++)
        put_amount(data, metrics_of(profile->facts.kind)->names[metric], profile, metric,
                   totals[metric]);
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
    put_totals(data, profile, profile->totals, profile_metric_count(profile));
    warnings_put_data(&profile->warnings, data);
    data_close(data, '}');
}

static void put_rows(const Report *report, Data *data, const char *key, bool lines) {
    const Profile *profile = report->profile;
    Rows rows = {0};
    sink_fail(data->sink, (lines ? query_lines : query_functions)(profile, report->metric, &rows));
    data_open(data, key, '[');
    for (size_t i = 0; i < rows.count && i < report->limit; i++) {
        Function function = profile_function(profile, rows.items[i].function);
        function.line = rows.items[i].line;
        data_open(data, NULL, '{');
        put_function(data, profile, function);
        put_amount(data, "self", profile, report->metric, rows.items[i].self);
        if (!lines)
            put_amount(data, "total", profile, report->metric, rows.items[i].total);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

void record_functions(const void *report, Data *data, const char *key) {
    put_rows(report, data, key, false);
}

void record_lines(const void *report, Data *data, const char *key) {
    put_rows(report, data, key, true);
}

static void put_breakdown(const Report *report, Data *data, const char *key,
                          Status (*query)(const Profile *, size_t, Accounts *)) {
    Accounts rows = {0};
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
    HostFrameList host_frames = {0};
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
        put_totals(data, report->profile, frame->totals, HOST_FRAME_METRICS);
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
    sink_fail(data->sink, query_outline(profile, report->metric, false, &outline));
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
    record_functions(&whole, &data, "functions");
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
