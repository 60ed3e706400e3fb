#include "lheap/export/report.h"

const char *const HEAP_VIEW_NAMES[] = {"summary", "types", "classes", "clusters", "paths",
                                       "owners",  "tree",  "object",  "find",     NULL};

FormatSet heap_formats(bool leaks) {
    FormatSet reports = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML);
    return leaks ? reports
                 : reports | FORMAT_BIT(FORMAT_LPROF_FILE) | FORMAT_BIT(FORMAT_HEAPSNAPSHOT);
}

void heap_write(const void *report, Sink *sink) {
    static void (*const WRITERS[FORMAT_COUNT])(const HeapReport *, Sink *) = {
        [FORMAT_LPROF_FILE] = heap_write_lprof_file,
        [FORMAT_TEXT] = heap_write_text,
        [FORMAT_JSON] = heap_write_json,
        [FORMAT_HTML] = heap_write_html,
        [FORMAT_HEAPSNAPSHOT] = heap_write_devtools,
    };
    WRITERS[((const HeapReport *)report)->format](report, sink);
}

bool heap_prepare(const HeapReport *report, unsigned needs, Sink *sink) {
    sink_fail(sink, snapshot_prepare(report->snapshot, needs));
    if (report->base)
        sink_fail(sink, snapshot_prepare(report->base, needs & ~(unsigned)NEED_DOMINATORS));
    return !sink->status;
}

bool heap_judge(const HeapReport *report, Verdict *verdict, Sink *sink) {
    Snapshot *const pair[] = {report->base, report->snapshot};
    Snapshot *const *series = report->series ? report->series : pair;
    size_t count = report->series ? report->series_count : 2;
    for (size_t i = 0; i < count && !sink->status; i++)
        sink_fail(sink, snapshot_prepare(series[i], NEED_SHORTEST_PATHS | NEED_CLASSES));
    if (!sink->status)
        sink_fail(sink, leaks_judge(verdict, series, count));
    return !sink->status;
}
