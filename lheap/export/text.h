/* Shared by the files that write a snapshot's report for terminals. All need every analysis. */
#pragma once

#include "core/base/units.h"
#include "core/format/text_table.h"
#include "lheap/analysis/objects.h"
#include "lheap/analysis/paths.h"
#include "lheap/export/report.h"

typedef struct {
    const HeapReport *report;
    Snapshot *snapshot;
    Sink *sink;
    size_t limit;
    Bytes text; /* scratch space for a path or a name */
} HeapText;

/* The scratch text, whose building gave `status`. Valid until it is built again. */
static inline Span heap_text_take(HeapText *page, Status status) {
    Span text = bytes_span(&page->text);
    sink_fail(page->sink, status);
    page->text.count = 0;
    return text;
}

/* Two cells: the size and its share of the heap. */
static inline void heap_text_add_share(TextTable *grid, const HeapText *page, int64_t bytes) {
    text_table_short_cell(grid, units_bytes(bytes));
    text_table_short_cell(grid, units_percent(bytes, (int64_t)page->snapshot->graph.bytes));
}

static inline void heap_text_add_id(TextTable *grid, const HeapText *page, ObjectIndex object) {
    text_table_short_cell(grid, describe_id(&page->snapshot->graph, object));
}

static inline void heap_text_append_external(TextTable *grid, int64_t bytes) {
    if (bytes)
        text_table_append_short(grid, ", and ", units_bytes(bytes), " outside Lua");
}

/* The heaviest objects of the report's class, or of all. */
void heap_text_put_objects(HeapText *page, Weigher weigh, const char *measure, const char *subject);

void heap_text_put_found(HeapText *page);
void heap_text_put_object(HeapText *page);
void heap_text_put_tree(HeapText *page);
