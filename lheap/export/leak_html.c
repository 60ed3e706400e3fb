/* What a report of leaks adds to a snapshot's HTML page. */
#include "lheap/export/html_objects.h"
#include "lheap/export/records.h"
#include "lheap/leaks/class_growth.h"
#include "lheap/leaks/row_paths.h"

#include <errno.h>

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

static void put_code(HtmlPage *page, const char *key, const Graph *graph, ObjectIndex proto) {
    ShortString place = {0};
    if (proto == NO_ID)
        return;
    proto_place(graph, proto, &place);
    page_text(page, key, short_string_span(&place));
}

static void put_path(HtmlPage *page, const Graph *graph, const RowPath *path, Status status) {
    if (!page_fail(page, status))
        return;
    page_text(page, "path", bytes_span(&path->brief));
    if (!span_equal(bytes_span(&path->brief), bytes_span(&path->full)))
        page_text(page, "fullPath", bytes_span(&path->full));
    put_code(page, "holder", graph, path->names_holder ? NO_ID : path->holder);
}

static void put_holders(HeapPage *writer, Verdict *verdict, const Leak *leak, RowPath *path) {
    HtmlPage *page = writer->page;
    const Graph *graph = &verdict->books.last.snapshot->graph;
    put_path(page, graph, path, row_path_of_leak(verdict, leak, path));
    page_open_list(page, "also", 0);
    size_t shown = 0;
    for (; shown < leak->holder_count && shown < MOST_HOLDERS; shown++) {
        const OtherHolder *holder = &verdict->holders.items[leak->first_holder + shown];
        data_open(&page->data, NULL, '{');
        put_path(page, graph, path, row_path_of_holder(verdict, leak, shown, path));
        if (heap_html_is_before(writer, END_OF_TABLES))
            data_integer(&page->data, "object", heap_html_admit(writer, holder->step.from));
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
    size_t end = heap_html_open_list(writer, "leaks", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, verdict->rows.count); shown++) {
        const Leak *leak = &verdict->rows.items[shown];
        data_open(&page->data, NULL, '{');
        page_text(page, "name", leak->class_name);
        put_code(page, "defined", &report->snapshot->graph, leak_code(verdict, leak));
        heap_put_amounts(&page->data, leak->count, leak->bytes, leak->external);
        data_integer(&page->data, "object", heap_html_admit(writer, leak->example));
        put_holders(writer, verdict, leak, &path);
        put_origins(page, &report->snapshot->graph, leak);
        if (report->series_count > 2)
            heap_put_trend(report, verdict, leak, &page->data);
        data_close(&page->data, '}');
    }
    page_close_list(page, verdict->rows.count - shown);
    for (size_t row = 0; row < shown; row++)
        heap_html_admit_with_fields(writer, verdict->rows.items[row].example, end);
    row_path_free(&path);
}

/* By the size of the change, so that the rows left out are the smallest either way. */
static Status rank_classes(const ClassGrowths *rows, Weights *ranking) {
    for (uint32_t id = 0; id < rows->count; id++) {
        int64_t change = llabs(rows->items[id].bytes + rows->items[id].external);
        if (!VEC_PUSH(ranking, ((Weighed){(double)change, id})))
            return ENOMEM;
    }
    page_rank(ranking);
    return STATUS_OK;
}

static void put_classes(HeapPage *writer, const Snapshot *base) {
    HtmlPage *page = writer->page;
    ClassGrowths rows = {0};
    Weights ranking = {0};
    if (page_fail(page, class_growth_find(base, writer->snapshot, &rows)))
        page_fail(page, rank_classes(&rows, &ranking));
    size_t end = heap_html_open_list(writer, "growth", ROOM_FOR_A_TABLE);
    size_t shown = 0;
    for (; has_room(writer, end, shown, ranking.count); shown++) {
        const ClassGrowth *row = &rows.items[ranking.items[shown].id];
        data_open(&page->data, NULL, '{');
        page_text(page, "name", row->name);
        heap_put_amounts(&page->data, row->count, row->bytes, row->external);
        data_close(&page->data, '}');
    }
    page_close_list(page, rows.count - shown);
    VEC_FREE(&rows);
    VEC_FREE(&ranking);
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
