/* What the page of a diff knows of its base and its noise. */
#include "core/profile/comparison.h"
#include "core/profile/export/html.h"
#include "core/profile/export/row_table.h"
#include "core/profile/tree_noise.h"

#include <errno.h>

/* Sets a bit for each amount of one metric that is within the noise. `marks` has an entry for each
 * row of one of the page's lists. */
typedef Status (*Marker)(const ProfilePage *writer, size_t metric, uint32_t *marks);

/* The bits are in the order of a record's amounts: each metric's self, then each one's total. */
static uint32_t mark_of(const ProfilePage *writer, size_t metric, RowOrder amount, int64_t change,
                        int64_t margin) {
    size_t bit = amount == BY_TOTAL ? writer->metrics + metric : metric;
    return is_within_noise(change, margin) ? 1U << bit : 0;
}

static Status mark_functions(const ProfilePage *writer, size_t metric, uint32_t *marks) {
    RowTable table = {&(Report){writer->profile, .metric = metric}, OF_FUNCTIONS};
    Status status = row_table_fill(&table, false);
    for (size_t i = 0; i < table.rows.count && !status; i++) {
        const Row *row = &table.rows.items[i];
        uint32_t place = writer->function_rows.items[row->function];
        if (place == NO_ID)
            continue;
        marks[place] |=
            mark_of(writer, metric, BY_SELF, row->self, row_table_margin(&table, row, BY_SELF)) |
            mark_of(writer, metric, BY_TOTAL, row->total, row_table_margin(&table, row, BY_TOTAL));
    }
    row_table_free(&table);
    return status;
}

static Status mark_lines(const ProfilePage *writer, size_t metric, uint32_t *marks) {
    RowTable table = {&(Report){writer->profile, .metric = metric}, OF_LINES};
    Map places = {0};
    Status status = row_table_fill(&table, false);
    for (uint32_t place = 0; place < writer->lines.count && !status; place++) {
        LineCost line = writer->lines.items[place];
        if (!map_put(&places, (uint64_t)line.function << 32 | line.line, place))
            status = ENOMEM;
    }
    for (size_t i = 0; i < table.rows.count && !status; i++) {
        const Row *row = &table.rows.items[i];
        uint32_t place = map_get(&places, (uint64_t)row->function << 32 | row->line);
        if (place != NO_ID)
            marks[place] |=
                mark_of(writer, metric, BY_SELF, row->self, row_table_margin(&table, row, BY_SELF));
    }
    map_free(&places);
    row_table_free(&table);
    return status;
}

static Status query_stacks(const Profile *profile, const void *metric, Outline *outline) {
    return query_outline(profile, *(const size_t *)metric, outline);
}

static Status mark_nodes(const ProfilePage *writer, size_t metric, uint32_t *marks) {
    Outline outline = {0};
    TreeMargins margins = {0};
    Status status = query_stacks(writer->profile, &metric, &outline);
    for (uint32_t i = 0; i < outline.count && !status; i++) {
        if (!writer->folded.items[outline.items[i].node] && !VEC_PUSH(&margins, (BranchMargins){i}))
            status = ENOMEM;
    }
    if (!status)
        status = tree_noise_measure(writer->profile, (TreeQuery){query_stacks, &metric}, &outline,
                                    &margins);
    for (size_t i = 0; i < margins.count && !status; i++) {
        BranchMargins margin = margins.items[i];
        const Branch *branch = &outline.items[margin.branch];
        marks[writer->node_rows.items[branch->node]] |=
            mark_of(writer, metric, BY_SELF, branch->self, margin.self) |
            mark_of(writer, metric, BY_TOTAL, branch->total, margin.total);
    }
    VEC_FREE(&margins);
    VEC_FREE(&outline);
    return status;
}

static void put_marks(const ProfilePage *writer, const char *key, size_t count, Marker mark) {
    HtmlPage *page = writer->page;
    Ids marks = {0};
    page_fail(page, VEC_EXTEND(&marks, count) ? STATUS_OK : ENOMEM);
    for (size_t metric = 0; marks.count && metric < writer->metrics; metric++)
        page_fail(page, mark(writer, metric, marks.items));
    data_open(&page->data, key, '[');
    for (size_t row = 0; row < marks.count; row++)
        data_integer(&page->data, NULL, marks.items[row]);
    data_close(&page->data, ']');
    VEC_FREE(&marks);
}

/* A mark is at most a quarter as long as its row. A diff has no frames and no timeline, so there is
 * room for that; the cells come later, and make do with what is left. */
static void put_noise(const ProfilePage *writer) {
    size_t node_count = 0;
    for (size_t node = 0; node < writer->folded.count; node++)
        node_count += !writer->folded.items[node];
    data_open(&writer->page->data, "noise", '{');
    put_marks(writer, "functions", writer->functions.count, mark_functions);
    put_marks(writer, "nodes", node_count, mark_nodes);
    put_marks(writer, "lines", writer->lines.count, mark_lines);
    data_close(&writer->page->data, '}');
}

void html_put_comparison(ProfilePage *writer) {
    const Comparison *comparison = &writer->profile->comparison;
    Data *data = &writer->page->data;
    if (!profile_knows_base(writer->profile))
        return;
    data_open(data, "comparison", '{');
    data_integer(data, "baseRuns", comparison->run_counts[BASE]);
    data_integer(data, "newRuns", comparison->run_counts[NEW]);
    page_number_list(writer->page, "running", comparison->base.running, writer->metrics);
    page_number_list(writer->page, "suspended", comparison->base.suspended, writer->metrics);
    page_number_list(writer->page, "margins", comparison->margins, writer->metrics);
    if (comparison->runs.count > SIDES)
        put_noise(writer);
    data_close(data, '}');
}
