#include "lheap/export/html.h"
#include "lheap/leaks/leaks.h"

static void put_leaks(HeapPage *writer, const Snapshot *base) {
    HtmlPage *page = writer->page;
    Leaks leaks = {0};
    page_fail(page, leaks_by_holder(base, writer->snapshot, &leaks));
    size_t end = page_open_list(page, "leaks", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, leaks.count); shown++) {
        const Leak *leak = &leaks.items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name", class_name(&writer->snapshot->classes, leak->example));
        heap_html_put_amounts(&page->data, leak->count, leak->bytes, leak->external);
        heap_html_put_origin(writer, leak->example, true, leak->site);
        data_close(&page->data, '}');
    }
    page_close_list(page, leaks.count - shown);
    VEC_FREE(&leaks);
}

static void put_growth(HeapPage *writer, const Snapshot *base) {
    HtmlPage *page = writer->page;
    ClassGrowths rows = {0};
    page_fail(page, leaks_by_class(base, writer->snapshot, &rows));
    size_t end = page_open_list(page, "growth", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, rows.count); shown++) {
        data_open(&page->data, NULL, '{');
        page_text(page, "name", rows.items[shown].name);
        heap_html_put_amounts(&page->data, rows.items[shown].count, rows.items[shown].bytes,
                              rows.items[shown].external);
        data_close(&page->data, '}');
    }
    page_close_list(page, rows.count - shown);
    VEC_FREE(&rows);
}

void heap_html_put_growth(HeapPage *writer, const HeapReport *report) {
    put_leaks(writer, report->base);
    put_growth(writer, report->base);
}
