#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/format/text_table.h"
#include "lheap/export/report.h"
#include "lheap/leaks/leaks.h"

typedef struct {
    const HeapReport *report;
    Snapshot *snapshot;
    Sink *sink;
    size_t limit;
    Bytes text;
} Page;
static Span path_to(Page *page, ObjectIndex object, bool general) {
    page->text.count = 0;
    sink_fail(page->sink, path_text_of(page->snapshot, object, general, &page->text));
    return bytes_span(&page->text);
}
static size_t rows_shown(const Page *page, size_t count) {
    return count < page->limit ? count : page->limit;
}
static void put_leak(Page *page, const Leak *leak) {
    Sink *sink = page->sink;
    sink_between(sink, "  ", units_signed(leak->bytes, units_bytes), leak->external ? "" : ", ");
    if (leak->external)
        sink_between(sink, " and ", units_signed(leak->external, units_bytes), " outside Lua, ");
    if (leak->count)
        sink_between(sink, "", units_count(leak->count), " ");
    else
        sink_text(sink, "a larger ");
    escape_plain(sink, class_name(&page->snapshot->classes, leak->example), "");
    sink_text(sink, ", held by ");
    escape_plain(sink, path_to(page, leak->example, true), "");
    if (leak->site.function != NO_ID) {
        ShortString place = describe_site(&page->snapshot->graph, leak->site);
        sink_text(sink, ", allocated at ");
        escape_plain(sink, short_string_span(&place), "");
    }
    sink_char(sink, '\n');
}

static void put_leaks(Page *page) {
    Leaks leaks = {0};
    sink_fail(page->sink, leaks_by_holder(page->report->base, page->snapshot, &leaks));
    sink_text(page->sink, leaks.count ? "\n" : "\nNothing grew.\n");
    for (size_t i = 0; i < rows_shown(page, leaks.count); i++)
        put_leak(page, &leaks.items[i]);
    if (leaks.count > page->limit)
        sink_between(page->sink, "  and ", units_count((int64_t)(leaks.count - page->limit)),
                     " more\n");
    VEC_FREE(&leaks);
}

static void put_growth(Page *page) {
    ClassGrowths rows = {0};
    sink_fail(page->sink, leaks_by_class(page->report->base, page->snapshot, &rows));
    if (rows.count) {
        TextTable grid = {.alignment = "rrl"};
        text_table_row(&grid, (const char *[]){"Growth", "Count", "Class"});
        for (size_t i = 0; i < rows_shown(page, rows.count); i++) {
            text_table_short_cell(&grid, units_signed(rows.items[i].bytes, units_bytes));
            text_table_short_cell(&grid, units_signed(rows.items[i].count, units_count));
            text_table_cell(&grid, rows.items[i].name);
            if (rows.items[i].external)
                text_table_append_short(&grid, ", and ",
                                        units_signed(rows.items[i].external, units_bytes),
                                        " outside Lua");
        }
        text_table_finish(&grid, rows.count - rows_shown(page, rows.count), page->sink);
    }
    VEC_FREE(&rows);
}

void heap_write_leaks_text(const HeapReport *report, Sink *sink) {
    Page page = {report, report->snapshot, sink, report->limit ? report->limit : 10};
    if (!heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, sink))
        return;
    heap_put_heading(&report->base->graph, "From ", sink);
    heap_put_heading(&report->snapshot->graph, "  to ", sink);
    warnings_put_text(&report->base->graph.warnings, "Warning, of the first:", sink);
    warnings_put_text(&report->snapshot->graph.warnings, "Warning, of the second:", sink);
    put_leaks(&page);
    put_growth(&page);
    VEC_FREE(&page.text);
}
