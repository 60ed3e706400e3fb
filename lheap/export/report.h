/* Writes a snapshot, or its growth since another, in each format. */
#pragma once

#include "core/base/sink.h"
#include "core/format/format.h"
#include "lheap/leaks/leaks.h"

typedef enum {
    HEAP_SUMMARY,
    HEAP_TYPES,
    HEAP_CLASSES,
    HEAP_CLUSTERS,
    HEAP_PATHS,
    HEAP_OWNERS,
    HEAP_TREE,
    HEAP_OBJECT,
    HEAP_FIND,
} HeapView;

/* Ends with NULL. */
extern const char *const HEAP_VIEW_NAMES[];

/* Zeros are the defaults. */
typedef struct {
    Snapshot *snapshot;
    Snapshot *base; /* makes it a report of leaks */
    Format format;
    HeapView view;
    size_t limit;
    Span class_name; /* empty for all classes */
    ObjectIndex object;
    Snapshot *const *series; /* if there is one: `base`, those between, and `snapshot` */
    size_t series_count;
    Span text; /* to find */
} HeapReport;

/* The formats that can hold a snapshot, or a report of leaks. */
FormatSet heap_formats(bool leaks);

/* A Producer whose document is a HeapReport in one of those formats. */
void heap_write(const void *report, Sink *sink);

/* Computes what a report's snapshots need. Returns whether the sink has had no failure. */
bool heap_prepare(const HeapReport *report, unsigned needs, Sink *sink);

/* Prepares and judges a report of leaks. The verdict must be zeroed, and the caller frees it.
 * Returns whether the sink has had no failure. */
bool heap_judge(const HeapReport *report, Verdict *verdict, Sink *sink);

Status snapshot_load(const char *path, Snapshot **snapshot);

void heap_write_lprof_file(const HeapReport *report, Sink *sink);
void heap_write_text(const HeapReport *report, Sink *sink);
void heap_write_leaks_text(const HeapReport *report, Sink *sink);
void heap_write_json(const HeapReport *report, Sink *sink);
void heap_write_html(const HeapReport *report, Sink *sink);
void heap_write_devtools(const HeapReport *report, Sink *sink);

/* A line with a snapshot's title and size, after `lead`. */
void heap_put_heading(const Graph *graph, const char *lead, Sink *sink);
