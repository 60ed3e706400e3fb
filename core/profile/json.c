/* A profile as JSON for scripts. The tree is a flat list, since parsers limit nesting. */
#include "core/base/json.h"
#include "core/profile/query.h"
#include "core/profile/writers.h"

enum { NANO_DIGITS = 9 };

static void put_amount(Json *json, const char *key, const Profile *profile, size_t metric,
                       int64_t value) {
    bool timed = metrics_of(profile->facts.kind)->units[metric] == UNIT_NANOSECONDS;
    json_decimal(json, key, value, timed ? NANO_DIGITS : 0);
}

static void put_function(Json *json, const Profile *profile, Function function) {
    json_string(json, "name", profile_string(profile, function.name));
    json_string(json, "source", profile_string(profile, function.source));
    json_integer(json, "line", function.line);
    json_string(json, "kind", span_of(FUNCTION_KIND_NAMES[function.kind]));
}

static void put_info(Json *json, const Profile *profile) {
    const ProfileFacts *facts = &profile->facts;
    const Metrics *metrics = metrics_of(profile->facts.kind);
    json_open(json, "info", '{');
    json_string(json, "kind", span_of(PROFILE_KIND_NAMES[facts->kind]));
    json_string(json, "title", profile_string(profile, profile->title));
    json_decimal(json, "duration", facts->duration, NANO_DIGITS);
    json_integer(json, "samples", profile->totals[METRIC_SAMPLES]);
    json_decimal(json, "rate", (int64_t)(profile_rate(profile) * 1000), 3);
    json_decimal(json, "interval", facts->interval, NANO_DIGITS);
    json_string(json, "clock", span_of(PROFILE_KIND_NAMES[facts->kind]));
    json_string(json, "timer", span_of(TIMER_NAMES[facts->timer]));
    json_integer(json, "dropped", facts->dropped);
    json_open(json, "totals", '{');
    for (size_t metric = 0; metric < metrics->count; metric++)
        put_amount(json, metrics->names[metric], profile, metric, profile->totals[metric]);
    json_close(json, '}');
    json_close(json, '}');
}

static void put_rows(Json *json, const Report *report, bool lines) {
    const Profile *profile = report->profile;
    Rows rows = {0};
    sink_fail(json->sink, (lines ? query_lines : query_functions)(profile, report->metric, &rows));
    json_open(json, lines ? "lines" : "functions", '[');
    for (size_t i = 0; i < rows.count; i++) {
        Function function = profile_function(profile, rows.items[i].function);
        function.line = rows.items[i].line;
        json_open(json, NULL, '{');
        put_function(json, profile, function);
        put_amount(json, "self", profile, report->metric, rows.items[i].self);
        if (!lines)
            put_amount(json, "total", profile, report->metric, rows.items[i].total);
        json_close(json, '}');
    }
    json_close(json, ']');
    VEC_FREE(&rows);
}

static void put_tree(Json *json, const Report *report) {
    const Profile *profile = report->profile;
    Outline outline = {0};
    sink_fail(json->sink, query_outline(profile, report->metric, false, &outline));
    json_open(json, "tree", '[');
    for (size_t i = 1; i < outline.count && !json->sink->status; i++) {
        const Branch *branch = &outline.items[i];
        json_open(json, NULL, '{');
        json_integer(json, "id", (int64_t)i);
        json_integer(json, "parent", branch->parent);
        put_function(json, profile, profile_function(profile, branch->function));
        put_amount(json, "self", profile, report->metric, branch->self);
        put_amount(json, "total", profile, report->metric, branch->total);
        json_close(json, '}');
    }
    json_close(json, ']');
    VEC_FREE(&outline);
}

void write_json(const Report *report, Sink *sink) {
    Json json = {.sink = sink};
    json_open(&json, NULL, '{');
    put_info(&json, report->profile);
    json_string(&json, "metric",
                span_of(metrics_of(report->profile->facts.kind)->names[report->metric]));
    put_rows(&json, report, false);
    put_rows(&json, report, true);
    put_tree(&json, report);
    json_close(&json, '}');
    sink_char(sink, '\n');
}
