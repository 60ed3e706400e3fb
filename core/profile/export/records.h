/* What the Lua API and the JSON format say about a profile. Each function is a RecordWriter whose
 * subject is a Report. */
#pragma once

#include "core/format/data.h"
#include "core/profile/export/writers.h"

void record_info(const void *report, Data *data, const char *key);
void record_functions(const void *report, Data *data, const char *key);
void record_lines(const void *report, Data *data, const char *key);
void record_callers(const void *report, Data *data, const char *key);
void record_callees(const void *report, Data *data, const char *key);
void record_types(const void *report, Data *data, const char *key);
void record_owners(const void *report, Data *data, const char *key);
void record_labels(const void *report, Data *data, const char *key);
void record_zones(const void *report, Data *data, const char *key);
void record_frames(const void *report, Data *data, const char *key);
void record_heap_sizes(const void *report, Data *data, const char *key);
