/* A profile's HTML page: its facts, its amounts by type and by owner, and the room of its parts. */
#include "core/profile/export/html.h"

#include "core/profile/export/writers.h"
#include "core/profile/function_search.h"

#include <errno.h>

double html_weigh(const ProfilePage *writer, const int64_t *values, bool is_suspended) {
    const Charges *magnitudes = &writer->split.magnitudes;
    const int64_t *wholes = is_suspended ? magnitudes->suspended : magnitudes->running;
    double weight = 0;
    for (size_t metric = 0; metric < MAX_METRICS; metric++) {
        if (wholes[metric])
            weight += (double)llabs(values[metric]) / (double)wholes[metric];
    }
    return weight;
}

static void put_facts(const Report *report, const TimeSplit *split, HtmlPage *page) {
    static const char *const VIEWS[] = {
        [VIEW_SUMMARY] = "",      [VIEW_FUNCTIONS] = "functions", [VIEW_LINES] = "source",
        [VIEW_TREE] = "flame",    [VIEW_INVERTED] = "inverted",   [VIEW_TYPES] = "types",
        [VIEW_FRAMES] = "frames", [VIEW_OWNERS] = "owners",       [VIEW_LABELS] = "labels",
        [VIEW_ZONES] = "zones",   [VIEW_CALLERS] = "functions"};
    const Profile *profile = report->profile;
    const ProfileFacts *facts = &profile->facts;
    Data *data = &page->data;
    data_text(data, "kind", PROFILE_KIND_NAMES[facts->kind]);
    page_text(page, "title", profile_string(profile, profile->title));
    data_text(data, "view", VIEWS[report->view]);
    page_text(page, "labelKey", report->key.size ? report->key : span_of(""));
    data_boolean(data, "sortsByTotal", report->order == BY_TOTAL);
    data_boolean(data, "isByFile", report->grouping == BY_FILE);
    data_integer(data, "metric", (int64_t)report->metric);
    data_boolean(data, "isDiff", facts->is_diff);
    data_integer(data, "duration", facts->duration);
    data_integer(data, "interval", facts->interval);
    data_integer(data, "suspended", split->totals.suspended[METRIC_TIME]);
    data_integer(data, "samples",
                 profile_samples(profile) - split->totals.suspended[METRIC_SAMPLES]);
    data_integer(data, "rate", (int64_t)(split->rate + 0.5));
    data_integer(data, "dropped", facts->dropped);
    data_integer(data, "slowFrames", facts->slow_frames);
    data_integer(data, "frameCount", facts->host_frame_count);
    data_boolean(data, "addsPeaks", facts->peak == PEAK_OF_EACH_STATE);
    page_text(page, "filters", short_string_span(&profile->filters));
    data_text(data, "whyEmpty", profile->why_empty ? profile->why_empty : "");
    page_warnings(page, &profile->warnings);
}

static void put_metrics(const Profile *profile, Data *data) {
    static const char *const UNITS[] = {
        [UNIT_NANOSECONDS] = "time", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    const Metrics *metrics = metrics_of(profile->facts.kind);
    data_open(data, "metrics", '[');
    for (size_t metric = 0; metric < profile_metric_count(profile); metric++) {
        data_open(data, NULL, '{');
        data_text(data, "name", metrics->names[metric]);
        data_text(data, "unit", UNITS[metrics->units[metric]]);
        data_integer(data, "total", profile->totals[metric]);
        data_integer(data, "magnitude", profile->magnitudes[metric]);
        data_close(data, '}');
    }
    data_close(data, ']');
    data_open(data, "typeNames", '[');
    for (size_t type = 0; type < BLOCK_TYPE_COUNT; type++)
        data_text(data, NULL, BLOCK_TYPE_NAMES[type]);
    data_close(data, ']');
}

static void put_heap_sizes(const SizeSeries *sizes, HtmlPage *page) {
    data_open(&page->data, "heapSizes", '[');
    for (size_t i = 0; i < sizes->count; i++) {
        const HeapSize *size = &sizes->items[i];
        page_numbers(page, (int64_t[]){size->at, size->bytes, size->live_bytes}, 3);
    }
    data_close(&page->data, ']');
}

static void put_breakdown(const ProfilePage *writer, const char *key,
                          Status (*query)(const Profile *, size_t, BreakdownRows *)) {
    HtmlPage *page = writer->page;
    data_open(&page->data, key, '[');
    for (size_t metric = 0; metric < writer->metrics; metric++) {
        BreakdownRows rows = {0};
        page_fail(page, query(writer->profile, metric, &rows));
        breakdown_sort_by_size(&rows);
        size_t end = page_open_list(page, NULL, ROOM_FOR_A_BREAKDOWN / writer->metrics);
        size_t shown = 0;
        for (; shown < rows.count && page_room(page, end); shown++) {
            data_open(&page->data, NULL, '{');
            page_text(page, "name", rows.items[shown].name);
            data_integer(&page->data, "self", rows.items[shown].self);
            data_close(&page->data, '}');
        }
        page_close_list(page, rows.count - shown);
        VEC_FREE(&rows);
    }
    data_close(&page->data, ']');
}

static void plan_room(ProfilePage *writer) {
    const Profile *profile = writer->profile;
    writer->reserved = ROOM_FOR_LINES + ROOM_FOR_SOURCES + ROOM_FOR_ZONES +
                       (writer->has_labels ? ROOM_FOR_LABELS + ROOM_FOR_LABEL_SETS : 0);
    writer->wished = ROOM_FOR_FUNCTIONS + ROOM_FOR_NODES;
    writer->wished += writer->has_labels ? ROOM_FOR_CELLS : 0;
    writer->wished += profile->host_frames.count ? ROOM_FOR_SHARES : 0;
    writer->wished += html_bars_wish(profile) + html_timeline_wish(profile);
}

size_t html_take_room(ProfilePage *writer, size_t wish) {
    size_t left = page_room(writer->page, ROOM_FOR_RECORD - writer->reserved);
    size_t room = left < writer->wished ? wish * left / writer->wished : wish;
    writer->wished -= wish;
    return room;
}

/* If several functions have the name, the heaviest is chosen. */
static void put_chosen_function(const ProfilePage *writer, Span name) {
    bool *chosen = functions_named(writer->profile, name, writer->profile);
    size_t row = 0;
    while (chosen && row < writer->functions.count && !chosen[writer->functions.items[row]])
        row++;
    if (page_fail(writer->page, chosen ? STATUS_OK : ENOMEM) && row < writer->functions.count)
        data_integer(&writer->page->data, "chosenFunction", (int64_t)row);
    else
        page_text(writer->page, "unknownName", name);
    free(chosen);
}

static void fill(const void *subject, HtmlPage *page) {
    static void (*const PARTS[])(ProfilePage *) = {
        html_put_tree,   html_put_lines,       html_put_comparison, html_put_sources,
        html_put_labels, html_put_host_frames, html_put_timeline};
    const Report *report = subject;
    ProfilePage writer = {page, report->profile, profile_metric_count(report->profile)};
    writer.has_labels = pool_count(&report->profile->label_sets) > 0;
    writer.has_suspended = profile_has_suspended(report->profile);
    writer.suspended_nodes = query_suspended_nodes(report->profile);
    page_fail(page,
              writer.suspended_nodes ? query_time_split(report->profile, &writer.split) : ENOMEM);
    put_facts(report, &writer.split, page);
    put_metrics(report->profile, &page->data);
    put_heap_sizes(&report->profile->heap_sizes, page);
    put_breakdown(&writer, "types", query_types);
    put_breakdown(&writer, "owners", query_owners);
    plan_room(&writer);
    for (size_t i = 0; i < COUNT_OF(PARTS) && !page->data.sink->status; i++)
        PARTS[i](&writer);
    if (report->view == VIEW_CALLERS)
        put_chosen_function(&writer, report->name);
    VEC_FREE(&writer.functions);
    VEC_FREE(&writer.function_rows);
    VEC_FREE(&writer.node_rows);
    VEC_FREE(&writer.folded);
    VEC_FREE(&writer.lines);
    VEC_FREE(&writer.set_rows);
    pool_free(&writer.zone_names);
    free(writer.suspended_nodes);
}

void write_html(const Report *report, Sink *sink) {
    page_write(&PROFILE_VIEWER, fill, report, sink);
}
