#include "core/base/grid.h"

#include "core/base/escape.h"
#include "core/base/units.h"

#include <errno.h>

/* A longer cell pushes the rest of its own row aside instead of widening every row. */
enum { WIDEST_COLUMN = 60 };

void grid_cell(Grid *grid, Span text) {
    if (!VEC_PUSH(&grid->cell_ends, grid->bytes.count))
        grid->status = ENOMEM;
    grid_append(grid, text);
}

void grid_append(Grid *grid, Span text) {
    if (grid->status || !text.size)
        return;
    grid->status = sink_to_vec(&grid->bytes.any, text);
    grid->cell_ends.items[grid->cell_ends.count - 1] = grid->bytes.count;
}

void grid_append_label(Grid *grid, const char *before, Label label, const char *after) {
    grid_append(grid, span_of(before));
    grid_append(grid, label_span(&label));
    grid_append(grid, span_of(after));
}

void grid_row(Grid *grid, const char *const *cells) {
    for (size_t column = 0; grid->alignment[column]; column++)
        grid_cell(grid, span_of(cells[column]));
}

static Span cell_at(const Grid *grid, size_t index) {
    size_t start = index ? grid->cell_ends.items[index - 1] : 0;
    return (Span){grid->bytes.items + start, grid->cell_ends.items[index] - start};
}

static void write_cells(const Grid *grid, const size_t *widths, size_t columns, Sink *sink) {
    size_t spaces = 0; /* held back so that no line ends in blanks */
    for (size_t i = 0; i < grid->cell_ends.count; i++) {
        size_t column = i % columns;
        Span cell = cell_at(grid, i);
        size_t width = escape_plain_width(cell);
        size_t padding = width < widths[column] ? widths[column] - width : 0;
        bool right = grid->alignment[column] == 'r';
        for (spaces += 2 + (right ? padding : 0); spaces && cell.size; spaces--)
            sink_char(sink, ' ');
        escape_plain(sink, cell, "");
        spaces += right ? 0 : padding;
        if (column + 1 == columns) {
            sink_char(sink, '\n');
            spaces = 0;
        }
    }
}

void grid_finish(Grid *grid, size_t left_out, Sink *sink) {
    size_t columns = strlen(grid->alignment);
    size_t widths[GRID_MAX_COLUMNS] = {0};
    sink_fail(sink, grid->status);
    if (!grid->status) {
        for (size_t i = 0; i < grid->cell_ends.count; i++) {
            size_t width = escape_plain_width(cell_at(grid, i));
            if (width > widths[i % columns] && width <= WIDEST_COLUMN)
                widths[i % columns] = width;
        }
        sink_char(sink, '\n');
        write_cells(grid, widths, columns, sink);
    }
    if (left_out)
        sink_label(sink, "  and ", units_count((int64_t)left_out), " more\n");
    VEC_FREE(&grid->bytes);
    VEC_FREE(&grid->cell_ends);
}
