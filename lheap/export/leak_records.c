#include "lheap/export/records.h"
#include "lheap/leaks/leaks.h"
static void put_amounts(Data *data, int64_t count, int64_t bytes) {
    data_integer(data, "count", count);
    data_integer(data, "bytes", bytes);
}
void heap_record_diff(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    ClassGrowths rows = {0};
    if (heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, data->sink))
        sink_fail(data->sink, leaks_by_class(report->base, report->snapshot, &rows));
    data_open(data, key, '[');
    for (size_t i = 0; i < rows.count && i < report->limit; i++) {
        data_open(data, NULL, '{');
        data_string(data, "name", rows.items[i].name);
        put_amounts(data, rows.items[i].count, rows.items[i].bytes);
        data_integer(data, "external", rows.items[i].external);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
}

void heap_record_leaks(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    const Snapshot *snapshot = report->snapshot;
    Leaks rows = {0};
    Bytes text = {0};
    if (heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, data->sink))
        sink_fail(data->sink, leaks_by_holder(report->base, snapshot, &rows));
    data_open(data, key, '[');
    for (size_t i = 0; i < rows.count && i < report->limit; i++) {
        const Leak *leak = &rows.items[i];
        data_open(data, NULL, '{');
        heap_put_text(data, "path", path_text_of(snapshot, leak->example, true, &text), &text);
        data_string(data, "class", class_name(&snapshot->classes, leak->example));
        put_amounts(data, leak->count, leak->bytes);
        data_integer(data, "external", leak->external);
        heap_put_site(data, &snapshot->graph, leak->site);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&rows);
    VEC_FREE(&text);
}

void heap_put_growth(const HeapReport *report, Data *data) {
    heap_record_info(&(HeapReport){.snapshot = report->base}, data, "base");
    heap_record_leaks(report, data, "leaks");
    heap_record_diff(report, data, "diff");
}
