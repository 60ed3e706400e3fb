/* The rows of functions or of lines that a report asks for, with their margins if it is of a diff
 * of several runs. Text and records both start from these. */
#pragma once

#include "core/profile/export/writers.h"
#include "core/profile/noise.h"

typedef enum { OF_FUNCTIONS, OF_LINES, OF_CALLERS, OF_CALLEES } RowSubject;

typedef struct {
    const Report *report;
    RowSubject subject;
    const uint64_t *function; /* for callers and callees, a profile_function_key; NULL for all of
                                 the report's `name` */
    Rows rows;                /* in the report's order */
    Noise noise;
} RowTable;

/* The table is zeroed but for its first fields. The caller frees it whether or not this succeeds.
 */
Status row_table_fill(RowTable *table, bool by_size);
void row_table_free(RowTable *table);

/* Of the row's `self` or `total`. */
int64_t row_table_margin(const RowTable *table, const Row *row, RowOrder amount);
