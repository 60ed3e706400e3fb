/* What the Lua API and the JSON format say about a snapshot. Each function is a RecordWriter whose
 * subject is a HeapReport, and gives at most `limit` rows to a list. */
#pragma once

#include "core/format/data.h"
#include "lheap/export/report.h"
#include "lheap/model/parts.h"

enum { DEFAULT_PATHS = 5 };

void heap_record_info(const void *report, Data *data, const char *key);
void heap_record_types(const void *report, Data *data, const char *key);
void heap_record_classes(const void *report, Data *data, const char *key);
void heap_record_clusters(const void *report, Data *data, const char *key);
void heap_record_owners(const void *report, Data *data, const char *key);
void heap_record_objects(const void *report, Data *data, const char *key);
void heap_record_tree(const void *report, Data *data, const char *key);

/* The objects that have the report's `text`. */
void heap_record_found(const void *report, Data *data, const char *key);

/* About the report's `object`. */
void heap_record_object(const void *report, Data *data, const char *key);
void heap_record_paths(const void *report, Data *data, const char *key);

/* Against the report's `base`. */
void heap_record_diff(const void *report, Data *data, const char *key);
void heap_record_leaks(const void *report, Data *data, const char *key);
void heap_record_balance(const void *report, Data *data, const char *key);

/* The fields that a JSON report of leaks has besides `info`. */
void heap_put_growth(const HeapReport *report, Data *data);

/* Fields that several records share. */
void heap_put_balance(const Balance *balance, Data *data, const char *key);
void heap_put_trend(const HeapReport *report, const Verdict *verdict, const Leak *leak, Data *data);
void heap_put_id(Data *data, const char *key, const Graph *graph, ObjectIndex object);
void heap_put_parts(Data *data, const Parts *parts);
void heap_put_amounts(Data *data, int64_t count, int64_t bytes, int64_t external);
void heap_put_site(Data *data, const Graph *graph, Site site);

/* Begins the record of a known site. The caller may add fields, and closes it. */
void heap_open_site(Data *data, const char *key, const Graph *graph, Site site);

/* Writes `text` and empties it. `status` is the result of building it, and may fail the sink. */
void heap_put_text(Data *data, const char *key, Status status, Bytes *text);
