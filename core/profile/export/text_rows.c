/* The tables of functions, of lines, and of one function's callers and callees. */
#include "core/format/escape.h"
#include "core/profile/export/row_table.h"
#include "core/profile/export/text.h"
#include "core/profile/function_search.h"

#include <errno.h>

enum { MOST_NAMESAKES = 3, SUGGESTIONS = 10 };

static void add_amount(TextTable *grid, const RowTable *table, const Row *row, RowOrder amount) {
    text_add_share(grid, table->report, amount == BY_SELF ? row->self : row->total,
                   text_whole(table->report), row_table_margin(table, row, amount));
}

static void add_headings(TextTable *grid, const RowTable *table) {
    bool by_file = table->report->grouping == BY_FILE;
    const char *place = by_file ? "" : "Defined at";
    if (table->subject == OF_FUNCTIONS)
        text_table_row(
            grid, (const char *[]){"Self", "", "Total", "", by_file ? "File" : "Function", place});
    else if (table->subject == OF_LINES)
        text_table_row(grid,
                       (const char *[]){"Self", "", by_file ? "In file" : "In function", "Line"});
    else
        text_table_row(grid, (const char *[]){"Total", "", "Calls", place});
}

static void put_rows(const RowTable *table, const Row *rows, size_t count, size_t limit,
                     Sink *sink) {
    const Profile *profile = table->report->profile;
    if (!count || sink->status)
        return;
    TextTable grid = {.alignment = table->subject == OF_FUNCTIONS ? "rrrrlp" : "rrlp"};
    add_headings(&grid, table);
    size_t shown = count < limit ? count : limit;
    for (const Row *row = rows; row < rows + shown; row++) {
        Function function = profile_function(profile, row->function);
        if (table->subject == OF_FUNCTIONS || table->subject == OF_LINES)
            add_amount(&grid, table, row, BY_SELF);
        if (table->subject != OF_LINES)
            add_amount(&grid, table, row, BY_TOTAL);
        text_table_cell(&grid, profile_string(profile, function.name));
        if (table->subject == OF_LINES)
            text_add_place(&grid, profile, function.source, row->line);
        else
            text_add_definition(&grid, profile, row->function);
    }
    text_table_finish(&grid, count - shown, sink);
}

static void put_table(RowTable table, size_t limit, Sink *sink) {
    sink_fail(sink, row_table_fill(&table, true));
    put_rows(&table, table.rows.items, table.rows.count, limit, sink);
    row_table_free(&table);
}

void text_put_functions(const Report *report, size_t limit, Sink *sink) {
    put_table((RowTable){report, OF_FUNCTIONS}, limit, sink);
}

void text_put_lines(const Report *report, size_t limit, Sink *sink) {
    put_table((RowTable){report, OF_LINES}, limit, sink);
}

/* Moves the rows of the functions that `chosen` marks to the front, counts them, and frees it. */
static size_t gather_rows(Rows *rows, bool *chosen, Sink *sink) {
    size_t count = 0;
    sink_fail(sink, chosen ? STATUS_OK : ENOMEM);
    for (size_t i = 0; chosen && i < rows->count; i++) {
        if (chosen[rows->items[i].function])
            rows->items[count++] = rows->items[i];
    }
    free(chosen);
    return count;
}

/* Adds rows of zeros for a diff's other functions. One whose total is unchanged may still have
 * gained from one caller what it lost from another. */
static void add_unchanged(RowTable *functions, Sink *sink) {
    const Profile *profile = functions->report->profile;
    size_t count = profile->facts.is_diff ? pool_count(&profile->functions) : 0;
    bool *is_listed = calloc(pool_count(&profile->functions) + 1, sizeof *is_listed);
    bool done = is_listed != NULL;
    for (size_t i = 0; done && i < functions->rows.count; i++)
        is_listed[functions->rows.items[i].function] = true;
    for (FunctionId id = 0; done && id < count; id++)
        done = is_listed[id] || VEC_PUSH(&functions->rows, (Row){id});
    sink_fail(sink, done ? STATUS_OK : ENOMEM);
    free(is_listed);
}

static void put_suggestions(RowTable *functions, Sink *sink) {
    const Report *report = functions->report;
    size_t count =
        gather_rows(&functions->rows, functions_containing(report->profile, report->name), sink);
    sink_text(sink, "\nNothing here is named '");
    escape_plain(sink, report->name, "");
    sink_text(sink, count ? "'. These have that text:\n" : "'.\n");
    put_rows(functions, functions->rows.items, count, SUGGESTIONS, sink);
}

void text_put_callers(const Report *report, size_t limit, Sink *sink) {
    Report by_total = *report;
    by_total.order = BY_TOTAL;
    RowTable functions = {&by_total, OF_FUNCTIONS};
    sink_fail(sink, row_table_fill(&functions, true));
    add_unchanged(&functions, sink);
    const Row *rows = functions.rows.items;
    size_t count = gather_rows(
        &functions.rows, functions_named(report->profile, report->name, report->profile), sink);
    if (!count)
        put_suggestions(&functions, sink);
    for (size_t i = 0; i < count && i < MOST_NAMESAKES; i++) {
        uint64_t function = profile_function_key(report->profile, rows[i].function);
        put_rows(&functions, &rows[i], 1, 1, sink);
        text_put_tree_of_callers(report, function, limit, sink);
        put_table((RowTable){report, OF_CALLEES, &function}, limit, sink);
    }
    if (count > MOST_NAMESAKES) {
        sink_text(
            sink,
            "\nThese have that name too. Ask for one by its place, as in --callers FILE:LINE.\n");
        put_rows(&functions, rows + MOST_NAMESAKES, count - MOST_NAMESAKES, SUGGESTIONS, sink);
    }
    row_table_free(&functions);
}
