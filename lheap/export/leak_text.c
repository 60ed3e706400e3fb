/* The report of leaks for terminals. Its layout is for people, and may change. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/format/text_table.h"
#include "lheap/analysis/describe.h"
#include "lheap/export/report.h"
#include "lheap/leaks/class_growth.h"
#include "lheap/leaks/row_paths.h"

enum { DEFAULT_ROWS = 10, HOLDERS_SHOWN = 5, WIDEST_CHART = 16, LONGEST_PLACE = 56 };

#define DETAIL "      "

typedef struct {
    const HeapReport *report;
    const Graph *graph;
    Sink *sink;
    size_t limit;
    Verdict verdict;
    RowPath path;
} Page;

/* A long place is cut to its file and folder. Where a file is installed says little, and one line
 * may name several. */
static void put_place(Page *page, const char *before, ShortString place) {
    Span text = short_string_span(&place);
    Span file = span_after_last(text, "/");
    sink_text(page->sink, before);
    if (text.size > LONGEST_PLACE && file.size < text.size) {
        Span folder = span_after_last((Span){text.bytes, text.size - file.size - 1}, "/");
        sink_text(page->sink, folder.bytes == text.bytes ? "" : ".../");
        text = (Span){folder.bytes, folder.size + 1 + file.size};
    }
    escape_plain(page->sink, text, "");
}

static void put_path(Page *page, const char *before, Status status) {
    sink_fail(page->sink, status);
    sink_text(page->sink, before);
    escape_plain(page->sink, bytes_span(&page->path.brief), "");
}

static bool is_series(const Page *page) {
    return page->report->series_count > 2;
}

/* A bar for each snapshot, or for evenly spaced ones of a long series. */
static void put_chart(Page *page, const Leak *leak) {
    enum { HIGHEST_BAR = 7 };
    static const char *const BARS[HIGHEST_BAR + 1] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t last = page->report->series_count - 1;
    size_t last_bar = last < WIDEST_CHART ? last : WIDEST_CHART - 1;
    int64_t least = 0;
    int64_t most = 0;
    for (size_t i = 0; i <= last; i++) {
        least = smaller(least, leak_trend(&page->verdict, leak, i));
        most = larger(most, leak_trend(&page->verdict, leak, i));
    }
    sink_text(page->sink, "  ");
    for (size_t bar = 0; bar <= last_bar; bar++) {
        double height = (double)(leak_trend(&page->verdict, leak, bar * last / last_bar) - least) /
                        (double)(most - least);
        sink_text(page->sink, BARS[(size_t)(height * (double)HIGHEST_BAR + 0.5)]);
    }
}

static void put_share(Page *page, SiteShare site) {
    if (site.share < 0.9)
        sink_between(page->sink, " (", units_count((int64_t)(site.share * 100 + 0.5)), "%)");
}

static const char *separator(size_t index, size_t count, const char *first) {
    return !index ? first : index + 1 == count ? " and " : ", ";
}

static bool is_in_file_of(const Page *page, Site site, ObjectIndex proto) {
    const Graph *graph = page->graph;
    return proto != NO_ID &&
           span_equal(pool_get(&graph->captions, object_extra(graph, proto)->source),
                      profile_string(graph->allocations,
                                     profile_function(graph->allocations, site.function).source));
}

static void put_code(Page *page, const char *before, ObjectIndex proto) {
    ShortString place = {0};
    proto_place(page->graph, proto, &place);
    put_place(page, before, place);
}

/* Callers are left out where one file both made the objects and holds them, since the leak is then
 * in that file. */
static void put_callers(Page *page, const Leak *leak, ObjectIndex holder) {
    for (const LeakOrigin *origin = leak->origins; origin < leak->origins + leak->origin_count;
         origin++) {
        if (!origin->caller_count || is_in_file_of(page, origin->own.site, holder))
            continue;
        put_place(page, DETAIL, describe_site(page->graph, origin->own.site));
        for (size_t i = 0; i < origin->caller_count; i++) {
            put_place(page, separator(i, origin->caller_count, " was called from "),
                      describe_site(page->graph, origin->callers[i].site));
            put_share(page, origin->callers[i]);
        }
        sink_char(page->sink, '\n');
    }
}

static void put_other_holders(Page *page, const Leak *leak) {
    for (size_t i = 0; i < leak->holder_count && i < HOLDERS_SHOWN; i++) {
        put_path(page, DETAIL "also kept by ",
                 row_path_of_holder(&page->verdict, leak, i, &page->path));
        if (page->path.holder != NO_ID && !page->path.names_holder)
            put_code(page, " in ", page->path.holder);
        if (i + 1 == HOLDERS_SHOWN && leak->holder_count > HOLDERS_SHOWN)
            sink_between(page->sink, ", and by ",
                         units_count((int64_t)leak->holder_count - HOLDERS_SHOWN), " more");
        sink_char(page->sink, '\n');
    }
}

static void put_amounts(Page *page, const Leak *leak) {
    Sink *sink = page->sink;
    sink_between(sink, "  ", units_signed(leak->bytes, units_bytes), leak->external ? "" : ", ");
    if (leak->external)
        sink_between(sink, " and ", units_signed(leak->external, units_bytes), " outside Lua, ");
    if (leak->count)
        sink_between(sink, "", units_count(leak->count), " ");
    else
        sink_text(sink, "a larger ");
    escape_plain(sink, leak->class_name, "");
    if (leak_code(&page->verdict, leak) != NO_ID) {
        put_code(page, " <", leak_code(&page->verdict, leak));
        sink_char(sink, '>');
    }
}

/* The first line names each file to look in, once. */
static void put_leak(Page *page, const Leak *leak) {
    if (is_series(page))
        put_chart(page, leak);
    put_amounts(page, leak);
    put_path(page, ", held by ", row_path_of_leak(&page->verdict, leak, &page->path));
    ObjectIndex holder = page->path.holder;
    bool owes_holder = holder != NO_ID && !page->path.names_holder;
    if (owes_holder &&
        !(leak->origin_count && is_in_file_of(page, leak->origins[0].own.site, holder))) {
        put_code(page, " in ", holder);
        owes_holder = false;
    }
    for (size_t i = 0; i < leak->origin_count; i++) {
        put_place(page, separator(i, leak->origin_count, ", allocated at "),
                  describe_site(page->graph, leak->origins[i].own.site));
        if (leak->origin_count > 1 || leak->origins[i].own.share < 0.5)
            put_share(page, leak->origins[i].own);
    }
    sink_char(page->sink, '\n');
    put_other_holders(page, leak);
    if (owes_holder && object_extra(page->graph, holder)->line) {
        put_code(page, DETAIL "the function that holds it is at ", holder);
        sink_char(page->sink, '\n');
    }
    put_callers(page, leak, holder);
    if (leak->vanished_at) {
        sink_between(page->sink, DETAIL, units_bytes(leak->vanished), " vanished from ");
        put_path(page, "", row_path_of_vanished(&page->verdict, leak, &page->path));
        sink_text(page->sink, ", so this may be a move\n");
    }
    if (leak->example != STATE)
        sink_between(page->sink, leak->count ? DETAIL "such as object " : DETAIL "which is object ",
                     describe_id(page->graph, leak->example), "\n");
}

static void put_rows(Page *page, const char *heading, const Leak *rows, size_t count) {
    int64_t rest = 0;
    sink_text(page->sink, count ? heading : "");
    for (size_t i = 0; i < count; i++) {
        if (i < page->limit)
            put_leak(page, &rows[i]);
        else
            rest += rows[i].bytes + rows[i].external;
    }
    if (rest) {
        sink_between(page->sink, "  and ", units_count((int64_t)(count - page->limit)), " more");
        sink_between(page->sink, ", with ", units_signed(rest, units_bytes), "\n");
    }
}

static void put_leaks(Page *page) {
    const Leak *rows = page->verdict.rows.items;
    size_t count = page->verdict.rows.count;
    size_t steady = 0;
    while (steady < count && rows[steady].is_steady)
        steady++;
    if (!count) {
        sink_text(page->sink, "\nNothing grew.\n");
    } else if (!is_series(page)) {
        put_rows(page, "\n", rows, count);
    } else {
        sink_text(page->sink, steady ? "" : "\nNothing grew in every interval.\n");
        put_rows(page, "\nGrew in every interval:\n", rows, steady);
        put_rows(page, "\nGrew in some intervals:\n", rows + steady, count - steady);
    }
}

static void put_balance(Page *page) {
    const Balance *balance = &page->verdict.balance;
    Sink *sink = page->sink;
    sink_between(sink, "Growth: ", units_signed(balance->growth, units_bytes), "");
    if (is_series(page))
        sink_between(sink, " over ", units_count((int64_t)page->report->series_count),
                     " snapshots");
    sink_between(sink, " = ", units_bytes(balance->leaked), " in the rows below");
    sink_between(sink, " + ", units_bytes(balance->moved), " moved");
    sink_between(sink, " - ", units_bytes(balance->freed), " freed or moved away\n");
    if (page->report->base->graph.rss && page->graph->rss) {
        sink_between(sink, "The process's resident size went from ",
                     units_bytes((int64_t)page->report->base->graph.rss), "");
        sink_between(sink, " to ", units_bytes((int64_t)page->graph->rss), ".\n");
    }
    if (page->graph->at_exit && !page->report->base->graph.at_exit)
        sink_text(sink,
                  "The last snapshot was taken as the program ended, when its locals were gone.\n");
    if (llabs(balance->garbage) > (int64_t)page->graph->bytes / 100)
        sink_between(sink, "That leaves out ", units_signed(balance->garbage, units_bytes),
                     " of garbage that waits for the collector.\n");
}

static void put_warnings(Page *page) {
    const HeapReport *report = page->report;
    warnings_put_text(&report->base->graph.warnings, "Warning, of the first:", page->sink);
    for (size_t i = 1; i + 1 < report->series_count; i++)
        warnings_put_text(&report->series[i]->graph.warnings,
                          "Warning, of one between:", page->sink);
    warnings_put_text(
        &page->graph->warnings,
        is_series(page) ? "Warning, of the last:" : "Warning, of the second:", page->sink);
}

static void put_classes(Page *page) {
    ClassGrowths rows = {0};
    sink_fail(page->sink, class_growth_find(page->report->base, page->report->snapshot, &rows));
    size_t shown = rows.count < page->limit ? rows.count : page->limit;
    if (shown) {
        TextTable grid = {.alignment = "rrl"};
        text_table_row(&grid, (const char *[]){"Growth", "Count", "Class"});
        for (size_t i = 0; i < shown; i++) {
            text_table_short_cell(&grid, units_signed(rows.items[i].bytes, units_bytes));
            text_table_short_cell(&grid, units_signed(rows.items[i].count, units_count));
            text_table_cell(&grid, rows.items[i].name);
            if (rows.items[i].external)
                text_table_append_short(&grid, ", and ",
                                        units_signed(rows.items[i].external, units_bytes),
                                        " outside Lua");
        }
        text_table_finish(&grid, rows.count - shown, page->sink);
    }
    VEC_FREE(&rows);
}

void heap_write_leaks_text(const HeapReport *report, Sink *sink) {
    Page page = {report, &report->snapshot->graph, sink,
                 report->limit ? report->limit : DEFAULT_ROWS};
    if (heap_judge(report, &page.verdict, sink)) {
        heap_put_heading(&report->base->graph, "From ", sink);
        heap_put_heading(page.graph, "  to ", sink);
        put_balance(&page);
        put_warnings(&page);
        put_leaks(&page);
        put_classes(&page);
    }
    leaks_free(&page.verdict);
    row_path_free(&page.path);
}
