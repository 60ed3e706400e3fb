/* What a report of leaks adds to a snapshot's HTML page. */
#include "lheap/export/html.h"
#include "lheap/export/records.h"
#include "lheap/leaks/class_growth.h"
#include "lheap/leaks/row_paths.h"

enum { MOST_HOLDERS = 12 };

static void put_site(HtmlPage *page, const Graph *graph, SiteShare site) {
    ShortString place = describe_site(graph, site.site);
    page_text(page, "place", short_string_span(&place));
    data_decimal(&page->data, "share", (int64_t)(site.share * 1000), 3);
}

static void put_origins(HtmlPage *page, const Graph *graph, const Leak *leak) {
    Data *data = &page->data;
    data_open(data, "sites", '[');
    for (const LeakOrigin *origin = leak->origins; origin < leak->origins + leak->origin_count;
         origin++) {
        data_open(data, NULL, '{');
        put_site(page, graph, origin->own);
        data_open(data, "callers", '[');
        for (size_t i = 0; i < origin->caller_count; i++) {
            data_open(data, NULL, '{');
            put_site(page, graph, origin->callers[i]);
            data_close(data, '}');
        }
        data_close(data, ']');
        data_close(data, '}');
    }
    data_close(data, ']');
}

static void put_path(HtmlPage *page, const Graph *graph, const RowPath *path, Status status) {
    if (!page_fail(page, status))
        return;
    page_text(page, "path", bytes_span(&path->brief));
    if (!span_equal(bytes_span(&path->brief), bytes_span(&path->full)))
        page_text(page, "fullPath", bytes_span(&path->full));
    if (path->holder != NO_ID && !path->names_holder) {
        ShortString place = {0};
        proto_place(graph, path->holder, &place);
        page_text(page, "holder", short_string_span(&place));
    }
}

static void put_holders(HtmlPage *page, Verdict *verdict, const Leak *leak, RowPath *path) {
    const Graph *graph = &verdict->books.last.snapshot->graph;
    put_path(page, graph, path, row_path_of_leak(verdict, leak, path));
    page_open_list(page, "also", 0);
    size_t shown = 0;
    for (; shown < leak->holder_count && shown < MOST_HOLDERS; shown++) {
        data_open(&page->data, NULL, '{');
        put_path(page, graph, path, row_path_of_holder(verdict, leak, shown, path));
        data_close(&page->data, '}');
    }
    page_close_list(page, leak->holder_count - shown);
    if (leak->vanished_at) {
        data_open(&page->data, "vanished", '{');
        put_path(page, &verdict->books.first.snapshot->graph, path,
                 row_path_of_vanished(verdict, leak, path));
        data_integer(&page->data, "bytes", leak->vanished);
        data_close(&page->data, '}');
    }
}

static void put_leaks(HeapPage *writer, const HeapReport *report, Verdict *verdict) {
    HtmlPage *page = writer->page;
    RowPath path = {0};
    size_t end = page_open_list(page, "leaks", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, verdict->rows.count); shown++) {
        const Leak *leak = &verdict->rows.items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name", leak->class_name);
        heap_html_put_amounts(&page->data, leak->count, leak->bytes, leak->external);
        put_holders(page, verdict, leak, &path);
        put_origins(page, &report->snapshot->graph, leak);
        if (report->series_count > 2)
            heap_put_trend(report, verdict, leak, &page->data);
        data_close(&page->data, '}');
    }
    page_close_list(page, verdict->rows.count - shown);
    row_path_free(&path);
}

static void put_classes(HeapPage *writer, const Snapshot *base) {
    HtmlPage *page = writer->page;
    ClassGrowths rows = {0};
    page_fail(page, class_growth_find(base, writer->snapshot, &rows));
    size_t end = page_open_list(page, "growth", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, rows.count); shown++) {
        const ClassGrowth *row = &rows.items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name", row->name);
        heap_html_put_amounts(&page->data, row->count, row->bytes, row->external);
        data_close(&page->data, '}');
    }
    page_close_list(page, rows.count - shown);
    VEC_FREE(&rows);
}

void heap_html_put_growth(HeapPage *writer, const HeapReport *report) {
    Verdict verdict = {0};
    if (heap_judge(report, &verdict, writer->page->data.sink)) {
        heap_put_balance(&verdict.balance, &writer->page->data, "balance");
        put_leaks(writer, report, &verdict);
        put_classes(writer, report->base);
    }
    leaks_free(&verdict);
}
