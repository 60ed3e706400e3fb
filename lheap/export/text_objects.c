/* The tables whose rows are single objects: the heaviest, and those that a search finds. */
#include "core/format/escape.h"
#include "lheap/analysis/search.h"
#include "lheap/export/text.h"

static void add_sizes(TextTable *grid, const HeapText *page, ObjectIndex object, int64_t measure) {
    heap_text_add_id(grid, page, object);
    heap_text_add_share(grid, page, measure);
    text_table_short_cell(grid, units_bytes(object_bytes(&page->snapshot->graph, object)));
}

static void add_origin(TextTable *grid, HeapText *page, ObjectIndex object, int64_t external) {
    const Graph *graph = &page->snapshot->graph;
    Site site = object_site(graph, object);
    text_table_cell(
        grid, heap_text_take(page, path_brief_text_of(page->snapshot, object, false, &page->text)));
    if (site.function != NO_ID)
        text_table_append_short(grid, ", allocated at ", describe_site(graph, site), "");
    heap_text_append_external(grid, external);
}

static int64_t external_of(const HeapText *page, ObjectIndex object) {
    return retained_external(&page->snapshot->graph, &page->snapshot->dominators, object);
}

void heap_text_put_objects(HeapText *page, Weigher weigh, const char *measure,
                           const char *subject) {
    Ranking ranking = {0};
    sink_fail(page->sink,
              objects_rank(page->snapshot, page->report->class_name, weigh, page->limit, &ranking));
    if (ranking.count) {
        TextTable grid = {.alignment = "rrrrl"};
        text_table_row(&grid, (const char *[]){"Id", measure, "", "Size", subject});
        for (size_t at = 0; at < ranking.count; at++) {
            const Ranked *row = &ranking.items[at];
            int64_t external = weigh == weigh_retained ? external_of(page, row->object) : 0;
            add_sizes(&grid, page, row->object, row->weight - external);
            add_origin(&grid, page, row->object, external);
        }
        text_table_finish(&grid, 0, page->sink);
    } else if (page->report->view == HEAP_PATHS) {
        sink_text(page->sink, "\nNo object has that class.\n");
    }
    VEC_FREE(&ranking);
}

static void put_matches(HeapText *page, const Search *search) {
    TextTable grid = {.alignment = "rrrrlll"};
    text_table_row(&grid,
                   (const char *[]){"Id", "Retained", "", "Size", "Match", "Object", "Held by"});
    for (size_t at = 0; at < search->found.count; at++) {
        const Ranked *row = &search->found.items[at];
        int64_t external = external_of(page, row->object);
        Match match = search->matches.items[row->object];
        add_sizes(&grid, page, row->object, row->weight - external);
        text_table_cell(&grid, span_of(MATCH_NAMES[match]));
        text_table_short_cell(&grid, describe_value(page->snapshot, row->object));
        add_origin(&grid, page, row->object, external);
    }
    text_table_finish(&grid, search->count - search->found.count, page->sink);
}

void heap_text_put_found(HeapText *page) {
    Search search = {0};
    sink_fail(page->sink, search_run(page->snapshot, page->report->text, page->limit, &search));
    if (search.found.count) {
        put_matches(page, &search);
    } else {
        sink_text(page->sink, "\nNo string, key, class or function has '");
        escape_plain(page->sink, page->report->text, "");
        sink_text(page->sink, "'. Case matters, and of a path give only one key.\n");
    }
    if (search.cut_strings)
        sink_between(page->sink, "\nLong strings of which only the start was searched: ",
                     units_count((int64_t)search.cut_strings),
                     ". --strings N keeps more as a snapshot is taken.\n");
    search_free(&search);
}
