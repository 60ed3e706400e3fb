#include "core/profile/export/row_table.h"

#include "core/profile/calls.h"
#include "core/profile/function_search.h"

#include <errno.h>

static Status query_rows(const RowTable *table, const Profile *profile, Rows *rows) {
    size_t metric = table->report->metric;
    if (table->subject == OF_FUNCTIONS || table->subject == OF_LINES)
        return (table->subject == OF_LINES ? query_lines : query_functions)(profile, metric, rows);
    bool *chosen = table->function
                       ? function_with_key(profile, *table->function)
                       : functions_named(profile, table->report->name, table->report->profile);
    Status status = chosen ? query_relatives(profile, metric, chosen,
                                             table->subject == OF_CALLERS ? CALLERS : CALLEES, rows)
                           : ENOMEM;
    free(chosen);
    return status;
}

static uint64_t amount_key(const Profile *profile, const Row *row, RowOrder amount) {
    return hash_word(profile_function_key(profile, row->function),
                     (uint64_t)row->line << 1 | amount);
}

static Status list_amounts(const Profile *run, const void *table, Noise *noise) {
    Rows rows = {0};
    Status status = query_rows(table, run, &rows);
    for (size_t i = 0; i < rows.count && !status; i++) {
        noise_add(noise, amount_key(run, &rows.items[i], BY_SELF), rows.items[i].self);
        noise_add(noise, amount_key(run, &rows.items[i], BY_TOTAL), rows.items[i].total);
    }
    VEC_FREE(&rows);
    return status;
}

Status row_table_fill(RowTable *table, bool by_size) {
    const Profile *profile = table->report->profile;
    Status status = query_rows(table, profile, &table->rows);
    rows_sort(&table->rows, table->report->order, by_size);
    return status ? status : noise_measure(profile, list_amounts, table, &table->noise);
}

void row_table_free(RowTable *table) {
    VEC_FREE(&table->rows);
    noise_free(&table->noise);
}

int64_t row_table_margin(const RowTable *table, const Row *row, RowOrder amount) {
    return noise_margin_of(&table->noise, amount_key(table->report->profile, row, amount));
}
