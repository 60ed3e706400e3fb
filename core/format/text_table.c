#include "core/format/text_table.h"

#include "core/base/units.h"
#include "core/format/escape.h"

#include <errno.h>

/* Unless the width is limited, a longer cell pushes the rest of its own row aside instead of
 * widening every row. */
enum { WIDEST_COLUMN = 60, NARROWEST_CUT = 16, GAP = 2 };

#define ELLIPSIS "..."
#define BOLD "\x1b[1m"
#define FAINT "\x1b[2m"
#define PLAIN "\x1b[m"

void text_table_cell(TextTable *table, Span text) {
    if (!VEC_PUSH(&table->cell_ends, table->bytes.count))
        table->status = ENOMEM;
    text_table_append(table, text);
}

void text_table_append(TextTable *table, Span text) {
    if (table->status || !text.size)
        return;
    table->status = sink_to_vec(&table->bytes.any, text);
    table->cell_ends.items[table->cell_ends.count - 1] = table->bytes.count;
}

void text_table_append_short(TextTable *table, const char *before, ShortString words,
                             const char *after) {
    text_table_append(table, span_of(before));
    text_table_append(table, short_string_span(&words));
    text_table_append(table, span_of(after));
}

void text_table_row(TextTable *table, const char *const *cells) {
    for (size_t column = 0; table->alignment[column]; column++)
        text_table_cell(table, span_of(cells[column]));
}

static Span cell_at(const TextTable *table, size_t index) {
    size_t start = index ? table->cell_ends.items[index - 1] : 0;
    return (Span){table->bytes.items + start, table->cell_ends.items[index] - start};
}

/* A path keeps its end, and other text its indentation and both ends. Returns the width written. */
static size_t put_shortened(Sink *sink, Span text, size_t width, bool is_path) {
    size_t indentation = 0;
    for (; indentation < width / 2 && text.bytes[0] == ' '; indentation++) {
        sink_char(sink, ' ');
        text = (Span){text.bytes + 1, text.size - 1};
    }
    size_t room = width - indentation - strlen(ELLIPSIS);
    Span head = {text.bytes, escape_plain_fit(text, is_path ? 0 : room / 2)};
    size_t skipped =
        escape_plain_fit(text, escape_plain_width(text) - (room - escape_plain_width(head)));
    Span tail = {text.bytes + skipped, text.size - skipped};
    for (size_t over = 1; escape_plain_width(head) + escape_plain_width(tail) > room; over++) {
        skipped = escape_plain_fit(tail, over);
        tail = (Span){tail.bytes + skipped, tail.size - skipped};
    }
    escape_plain(sink, head, "");
    sink_text(sink, ELLIPSIS);
    escape_plain(sink, tail, "");
    return indentation + escape_plain_width(head) + strlen(ELLIPSIS) + escape_plain_width(tail);
}

static size_t put_cell(Sink *sink, Span text, size_t column_width, char alignment,
                       const char *style) {
    size_t width = escape_plain_width(text);
    style = sink->style.colour && text.size ? style : NULL;
    sink_text(sink, style ? style : "");
    if (sink->style.width && width > column_width)
        width = put_shortened(sink, text, column_width, alignment == 'p');
    else
        escape_plain(sink, text, "");
    sink_text(sink, style ? PLAIN : "");
    return width;
}

static void write_cells(const TextTable *table, const size_t *widths, size_t columns, Sink *sink) {
    size_t spaces = 0; /* held back so that no line ends in blanks */
    for (size_t i = 0; i < table->cell_ends.count; i++) {
        size_t column = i % columns;
        char alignment = table->alignment[column];
        Span cell = cell_at(table, i);
        size_t width = escape_plain_width(cell);
        spaces += GAP + (alignment == 'r' && width < widths[column] ? widths[column] - width : 0);
        for (; spaces && cell.size; spaces--)
            sink_char(sink, ' ');
        width = put_cell(sink, cell, widths[column], alignment,
                         i < columns        ? BOLD
                         : alignment == 'p' ? FAINT
                                            : NULL);
        spaces += alignment != 'r' && width < widths[column] ? widths[column] - width : 0;
        if (column + 1 == columns) {
            sink_char(sink, '\n');
            spaces = 0;
        }
    }
}

/* Narrows the widest text column, repeatedly, until the rows fit or no column can shrink. */
static void narrow(const TextTable *table, size_t *widths, size_t columns, size_t limit) {
    for (;;) {
        size_t total = 0;
        size_t *widest = NULL;
        for (size_t i = 0; i < columns; i++) {
            total += GAP + widths[i];
            if (table->alignment[i] != 'r' && widths[i] > (widest ? *widest - 1 : NARROWEST_CUT))
                widest = &widths[i];
        }
        if (total <= limit || !widest)
            return;
        *widest = *widest > limit && limit > NARROWEST_CUT ? limit : *widest - 1;
    }
}

void text_table_finish(TextTable *table, size_t left_out, Sink *sink) {
    size_t columns = strlen(table->alignment);
    size_t widths[TEXT_TABLE_MOST_COLUMNS] = {0};
    sink_fail(sink, table->status);
    if (!table->status) {
        for (size_t i = 0; i < table->cell_ends.count; i++) {
            size_t width = escape_plain_width(cell_at(table, i));
            if (width > widths[i % columns] && (sink->style.width || width <= WIDEST_COLUMN))
                widths[i % columns] = width;
        }
        if (sink->style.width)
            narrow(table, widths, columns, sink->style.width);
        sink_char(sink, '\n');
        write_cells(table, widths, columns, sink);
    }
    if (left_out)
        sink_between(sink, "  and ", units_count((int64_t)left_out), " more\n");
    VEC_FREE(&table->bytes);
    VEC_FREE(&table->cell_ends);
}
