/* The tables of types and of owners. */
#include "core/profile/export/text.h"
#include "core/profile/noise.h"

typedef struct {
    Status (*query)(const Profile *, size_t, BreakdownRows *);
    size_t metric;
} Breakdown;

static Status list_amounts(const Profile *run, const void *context, Noise *noise) {
    const Breakdown *breakdown = context;
    BreakdownRows rows = {0};
    Status status = breakdown->query(run, breakdown->metric, &rows);
    for (size_t i = 0; i < rows.count && !status; i++)
        noise_add(noise, hash_span(0, rows.items[i].name), rows.items[i].self);
    VEC_FREE(&rows);
    return status;
}

/* The summary leaves the table out if it is empty, or if nothing has an owner. */
void text_put_breakdown(const Report *report, bool owners, size_t limit, Sink *sink) {
    Breakdown breakdown = {owners ? query_owners : query_types, report->metric};
    BreakdownRows rows = {0};
    Noise noise;
    sink_fail(sink, breakdown.query(report->profile, report->metric, &rows));
    sink_fail(sink, noise_measure(report->profile, list_amounts, &breakdown, &noise));
    breakdown_sort_by_size(&rows);
    bool trivial = !rows.count || (rows.count == 1 && span_is(rows.items[0].name, SHARED_OWNER));
    if (!trivial || report->view != VIEW_SUMMARY) {
        TextTable grid = {.alignment = "rrl"};
        text_table_row(&grid, (const char *[]){"Self", "", owners ? "Owner" : "Type"});
        size_t shown = rows.count < limit ? rows.count : limit;
        for (size_t i = 0; i < shown; i++) {
            const BreakdownRow *row = &rows.items[i];
            text_add_share(&grid, report, row->self, text_whole(report),
                           noise_margin_of(&noise, hash_span(0, row->name)));
            text_table_cell(&grid, row->name);
        }
        text_table_finish(&grid, rows.count - shown, sink);
    }
    noise_free(&noise);
    VEC_FREE(&rows);
}
