#include "core/base/units.h"
#include "core/profile/derive.h"
#include "core/profile/query.h"
#include "core/profile/text.h"

static void add_percentiles(Grid *grid, const char *name, const int64_t *values,
                            Label (*spell)(int64_t)) {
    grid_cell(grid, span_of(name));
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        grid_label(grid, spell(values[i]));
}

static void put_percentiles(const Profile *profile, Sink *sink) {
    Percentiles found;
    sink_fail(sink, query_percentiles(profile, &found));
    sink_label(sink, "\n", units_count(profile->facts.lap_count),
               profile->facts.lap_count == 1 ? " frame" : " frames");
    if (found.laps < profile->facts.lap_count)
        sink_label(sink, "; percentiles are of the last ", units_count(found.laps), "");
    sink_char(sink, '\n');
    Grid grid = {.alignment = "lrrrrr"};
    grid_row(&grid, (const char *[]){"", "Median", "90%", "99%", "99.9%", "Most"});
    add_percentiles(&grid, "Duration", found.duration, units_duration);
    add_percentiles(&grid, "Collector", found.gc_time, units_duration);
    add_percentiles(&grid, "Allocated", found.allocated, units_bytes);
    grid_finish(&grid, 0, sink);
}

static void add_culprit(Grid *grid, const Profile *profile, const Lap *lap, Sink *sink) {
    Profile *part = NULL;
    Rows rows = {0};
    sink_fail(sink, lap->kept ? profile_of_lap(profile, lap, &part) : STATUS_OK);
    sink_fail(sink, part ? query_functions(part, 0, &rows) : STATUS_OK);
    grid_cell(grid, span_of(lap->kept ? "" : "(stacks not kept)"));
    if (part && rows.count) {
        grid_append(grid,
                    profile_string(part, profile_function(part, rows.items[0].function).name));
        grid_append_label(grid, ", ", units_percent(rows.items[0].self, part->totals[0]), "");
    }
    VEC_FREE(&rows);
    profile_release(part);
}

void text_put_laps(const Report *report, size_t limit, Sink *sink) {
    const Profile *profile = report->profile;
    if (!profile->laps.count) {
        sink_text(sink, "\nNo frames; call lprof.frame() at the end of each.\n");
        return;
    }
    put_percentiles(profile, sink);
    LapList laps = {0};
    sink_fail(sink, query_laps(profile, &laps));
    Grid grid = {.alignment = "rrrrl"};
    grid_row(&grid, (const char *[]){"Frame", "Duration", "Collector", "Allocated", "Most in"});
    for (size_t i = 0; i < laps.count && i < limit; i++) {
        const Lap *lap = &laps.items[i];
        grid_label(&grid, units_decimal(lap->index, 0));
        grid_label(&grid, units_duration(lap->duration));
        grid_label(&grid, units_duration(lap->gc_time));
        grid_label(&grid, units_bytes(lap->allocated));
        add_culprit(&grid, profile, lap, sink);
    }
    grid_finish(&grid, 0, sink);
    VEC_FREE(&laps);
}
