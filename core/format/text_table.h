/* A text table with aligned columns. The first row is the heading. Cells are escaped for the
 * terminal, and shortened to fit the sink's style. */
#pragma once

#include "core/base/short_string.h"
#include "core/base/sink.h"
#include "core/base/vec.h"

enum { TEXT_TABLE_MOST_COLUMNS = 8 };

typedef struct {
    const char *alignment; /* for each column 'l', 'r', or 'p' for a path on the left */
    VEC(char) bytes;
    VEC(size_t) cell_ends;
    Status status;
} TextTable;

/* Starts the next cell; rows wrap after the last column. */
void text_table_cell(TextTable *table, Span text);

/* Adds to the newest cell. */
void text_table_append(TextTable *table, Span text);

void text_table_append_short(TextTable *table, const char *before, ShortString words,
                             const char *after);

static inline void text_table_short_cell(TextTable *table, ShortString words) {
    text_table_cell(table, short_string_span(&words));
}

/* Fills a row with one string for each column. */
void text_table_row(TextTable *table, const char *const *cells);

/* Writes a blank line, the table and the number of rows left out, and frees the table. */
void text_table_finish(TextTable *table, size_t left_out, Sink *sink);
