/* Records about growth since a base. */
#include "lheap/export/records.h"
#include "lheap/leaks/class_growth.h"
#include "lheap/leaks/row_paths.h"

void heap_record_diff(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    ClassGrowths rows = {0};
    if (heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, data->sink))
        sink_fail(data->sink, class_growth_find(report->base, report->snapshot, &rows));
    data_open(data, key, '[');
    for (size_t i = 0; i < rows.count && i < report->limit; i++) {
        data_open(data, NULL, '{');
        data_string(data, "name", rows.items[i].name);
        heap_put_amounts(data, rows.items[i].count, rows.items[i].bytes, rows.items[i].external);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

static void put_share(Data *data, SiteShare site) {
    data_decimal(data, "share", (int64_t)(site.share * 1000), 3);
}

static void put_origins(Data *data, const Graph *graph, const Leak *leak) {
    if (leak->origin_count)
        heap_put_site(data, graph, leak->origins[0].own.site);
    if (leak->origin_count && leak->origins[0].caller_count) {
        heap_open_site(data, "caller", graph, leak->origins[0].callers[0].site);
        data_close(data, '}');
    }
    data_open(data, "sites", '[');
    for (const LeakOrigin *origin = leak->origins; origin < leak->origins + leak->origin_count;
         origin++) {
        heap_open_site(data, NULL, graph, origin->own.site);
        put_share(data, origin->own);
        data_open(data, "callers", '[');
        for (size_t i = 0; i < origin->caller_count; i++) {
            heap_open_site(data, NULL, graph, origin->callers[i].site);
            put_share(data, origin->callers[i]);
            data_close(data, '}');
        }
        data_close(data, ']');
        data_close(data, '}');
    }
    data_close(data, ']');
}

static void put_code(Data *data, const char *key, const Graph *graph, ObjectIndex proto) {
    if (proto == NO_ID)
        return;
    data_open(data, key, '{');
    data_string(data, "source", pool_get(&graph->captions, object_extra(graph, proto)->source));
    data_integer(data, "line", object_extra(graph, proto)->line);
    data_close(data, '}');
}

static void put_holders(Data *data, Verdict *verdict, const Leak *leak, RowPath *path) {
    const Graph *graph = &verdict->books.last.snapshot->graph;
    sink_fail(data->sink, row_path_of_leak(verdict, leak, path));
    data_string(data, "path", bytes_span(&path->brief));
    data_string(data, "full_path", bytes_span(&path->full));
    put_code(data, "holder", graph, path->holder);
    put_code(data, "defined", graph, leak_code(verdict, leak));
    data_open(data, "also", '[');
    for (size_t i = 0; i < leak->holder_count; i++) {
        sink_fail(data->sink, row_path_of_holder(verdict, leak, i, path));
        data_string(data, NULL, bytes_span(&path->brief));
    }
    data_close(data, ']');
    if (leak->vanished_at) {
        sink_fail(data->sink, row_path_of_vanished(verdict, leak, path));
        data_open(data, "vanished", '{');
        data_string(data, "path", bytes_span(&path->brief));
        data_integer(data, "bytes", leak->vanished);
        data_close(data, '}');
    }
}

void heap_put_trend(const HeapReport *report, const Verdict *verdict, const Leak *leak,
                    Data *data) {
    if (!report->series)
        return;
    data_boolean(data, "steady", leak->is_steady);
    data_open(data, "trend", '[');
    for (size_t i = 0; i < report->series_count; i++)
        data_integer(data, NULL, leak_trend(verdict, leak, i));
    data_close(data, ']');
}

static void put_leaks(const HeapReport *report, Verdict *verdict, Data *data, const char *key) {
    RowPath path = {0};
    data_open(data, key, '[');
    for (size_t i = 0; i < verdict->rows.count && i < report->limit && !data->sink->status; i++) {
        const Leak *leak = &verdict->rows.items[i];
        data_open(data, NULL, '{');
        heap_put_id(data, "id", &report->snapshot->graph, leak->example);
        data_string(data, "class", leak->class_name);
        heap_put_amounts(data, leak->count, leak->bytes, leak->external);
        put_holders(data, verdict, leak, &path);
        put_origins(data, &report->snapshot->graph, leak);
        heap_put_trend(report, verdict, leak, data);
        data_close(data, '}');
    }
    data_close(data, ']');
    row_path_free(&path);
}

void heap_put_balance(const Balance *balance, Data *data, const char *key) {
    data_open(data, key, '{');
    data_integer(data, "growth", balance->growth);
    data_integer(data, "leaked", balance->leaked);
    data_integer(data, "moved", balance->moved);
    data_integer(data, "freed", balance->freed);
    data_integer(data, "garbage", balance->garbage);
    data_close(data, '}');
}

void heap_record_leaks(const void *report, Data *data, const char *key) {
    Verdict verdict = {0};
    if (heap_judge(report, &verdict, data->sink))
        put_leaks(report, &verdict, data, key);
    leaks_free(&verdict);
}

void heap_record_balance(const void *report, Data *data, const char *key) {
    Verdict verdict = {0};
    if (heap_judge(report, &verdict, data->sink))
        heap_put_balance(&verdict.balance, data, key);
    leaks_free(&verdict);
}

void heap_put_growth(const HeapReport *report, Data *data) {
    Verdict verdict = {0};
    heap_record_info(&(HeapReport){.snapshot = report->base}, data, "base");
    if (heap_judge(report, &verdict, data->sink)) {
        heap_put_balance(&verdict.balance, data, "balance");
        put_leaks(report, &verdict, data, "leaks");
    }
    leaks_free(&verdict);
    heap_record_diff(report, data, "diff");
}
