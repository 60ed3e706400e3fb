/* A text table with aligned columns. The first row is the heading. Cells are escaped for the
 * terminal, and shortened to fit the sink's style. */
#pragma once

#include "core/base/label.h"
#include "core/base/sink.h"
#include "core/base/vec.h"

enum { GRID_MAX_COLUMNS = 8 };

typedef struct {
    const char *alignment; /* for each column 'l', 'r', or 'p' for a path on the left */
    VEC(char) bytes;
    VEC(size_t) cell_ends;
    Status status;
} Grid;

/* Starts the next cell; rows wrap after the last column. */
void grid_cell(Grid *grid, Span text);

/* Adds to the newest cell. */
void grid_append(Grid *grid, Span text);

void grid_append_label(Grid *grid, const char *before, Label label, const char *after);

static inline void grid_label(Grid *grid, Label label) {
    grid_cell(grid, label_span(&label));
}

/* Fills a row with one string for each column. */
void grid_row(Grid *grid, const char *const *cells);

/* Writes a blank line, the grid and how many rows were left out of it, and frees it. */
void grid_finish(Grid *grid, size_t left_out, Sink *sink);
