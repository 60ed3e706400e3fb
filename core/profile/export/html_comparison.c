/* What the page of a diff knows of its base and its noise. */
#include "core/profile/comparison.h"
#include "core/profile/export/html.h"
#include "core/profile/export/row_table.h"

#include <errno.h>

static void put_by_metric(const ProfilePage *writer, const char *key, const int64_t *amounts) {
    data_open(&writer->page->data, key, '[');
    page_numbers(writer->page, amounts, writer->metrics);
    data_close(&writer->page->data, ']');
}

/* Sets a bit for each amount that is within the noise, in the order of a function's record. */
static Status mark_noise(const ProfilePage *writer, size_t metric, uint32_t *marks) {
    RowTable table = {&(Report){writer->profile, .metric = metric}, OF_FUNCTIONS};
    Status status = row_table_fill(&table, false);
    for (const Row *row = table.rows.items; !status && row < table.rows.items + table.rows.count;
         row++) {
        uint32_t place = writer->function_rows.items[row->function];
        if (place != NO_ID && is_within_noise(row->self, row_table_margin(&table, row, BY_SELF)))
            marks[place] |= 1U << metric;
        if (place != NO_ID && is_within_noise(row->total, row_table_margin(&table, row, BY_TOTAL)))
            marks[place] |= 1U << (writer->metrics + metric);
    }
    row_table_free(&table);
    return status;
}

static void put_noise(const ProfilePage *writer) {
    HtmlPage *page = writer->page;
    Ids marks = {0};
    page_fail(page, VEC_EXTEND(&marks, writer->functions.count) ? STATUS_OK : ENOMEM);
    for (size_t metric = 0; marks.count && metric < writer->metrics; metric++)
        page_fail(page, mark_noise(writer, metric, marks.items));
    data_open(&page->data, "noise", '[');
    for (size_t row = 0; row < marks.count; row++)
        data_integer(&page->data, NULL, marks.items[row]);
    data_close(&page->data, ']');
    VEC_FREE(&marks);
}

void html_put_comparison(ProfilePage *writer) {
    const Comparison *comparison = &writer->profile->comparison;
    Data *data = &writer->page->data;
    if (!profile_knows_base(writer->profile))
        return;
    data_open(data, "comparison", '{');
    data_integer(data, "baseRuns", comparison->run_counts[BASE]);
    data_integer(data, "newRuns", comparison->run_counts[NEW]);
    put_by_metric(writer, "running", comparison->base.running);
    put_by_metric(writer, "suspended", comparison->base.suspended);
    put_by_metric(writer, "margins", comparison->margins);
    if (comparison->runs.count > SIDES)
        put_noise(writer);
    data_close(data, '}');
}
