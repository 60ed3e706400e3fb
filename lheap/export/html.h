/* What the parts of a snapshot's HTML page share. All need every analysis. */
#pragma once

#include "core/format/html_page.h"
#include "lheap/export/report.h"

typedef struct {
    HtmlPage *page;
    Snapshot *snapshot;
    Bytes text; /* scratch space for a path or a name */
} HeapPage;

extern const Viewer HEAP_VIEWER;

enum { ROOM_FOR_A_TABLE = 700 * KILOBYTE, MOST_ROWS = 2000 };

/* Whether a list that may run to `end` takes another of its `count` rows. */
static inline bool has_room(const HeapPage *writer, size_t end, size_t shown, size_t count) {
    return shown < count && shown < MOST_ROWS && page_room(writer->page, end);
}

void heap_html_put_amounts(Data *data, int64_t count, int64_t bytes, int64_t external);

/* The fields `path` and, if it is known, `site`. */
void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site);

/* The dominator tree, with like siblings merged and chains folded. */
void heap_html_put_tree(HeapPage *writer);

/* What a report of leaks adds to the page. */
void heap_html_put_growth(HeapPage *writer, const HeapReport *report);
