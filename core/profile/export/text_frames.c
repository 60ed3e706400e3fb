#include "core/base/units.h"
#include "core/profile/derive.h"
#include "core/profile/export/text.h"
#include "core/profile/query.h"

static void add_percentiles(TextTable *grid, const char *name, const int64_t *values,
                            Spelling spell) {
    text_table_cell(grid, span_of(name));
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        text_table_short_cell(grid, spell(values[i]));
}

static void put_percentiles(const Profile *profile, Sink *sink) {
    Percentiles found;
    sink_fail(sink, query_percentiles(profile, &found));
    sink_between(sink, "\n", units_count(profile->facts.host_frame_count),
                 profile->facts.host_frame_count == 1 ? " frame" : " frames");
    if (found.host_frames < profile->facts.host_frame_count)
        sink_between(sink, "; percentiles are of the last ", units_count(found.host_frames), "");
    sink_char(sink, '\n');
    TextTable grid = {.alignment = "lrrrrr"};
    text_table_row(&grid, (const char *[]){"", "Median", "90%", "99%", "99.9%", "Most"});
    add_percentiles(&grid, "Duration", found.duration, units_duration);
    add_percentiles(&grid, "Collector", found.gc_time, units_duration);
    add_percentiles(&grid, "Allocated", found.allocated, units_bytes);
    text_table_finish(&grid, 0, sink);
    if (*found.caveat) {
        sink_text(sink, found.caveat);
        sink_char(sink, '\n');
    }
}

static void add_culprit(TextTable *grid, const Profile *profile, const HostFrame *frame,
                        Sink *sink) {
    Profile *part = NULL;
    Rows rows = {0};
    sink_fail(sink, frame->kept ? profile_of_host_frame(profile, frame, &part) : STATUS_OK);
    sink_fail(sink, part ? query_functions(part, 0, &rows) : STATUS_OK);
    text_table_cell(grid, span_of(frame->kept ? "" : "(stacks not kept)"));
    if (part && rows.count) {
        text_table_append(
            grid, profile_string(part, profile_function(part, rows.items[0].function).name));
        text_table_append_short(grid, ", ", units_percent(rows.items[0].self, part->totals[0]), "");
    }
    VEC_FREE(&rows);
    profile_release(part);
}

void text_put_host_frames(const Report *report, size_t limit, Sink *sink) {
    const Profile *profile = report->profile;
    if (!profile->host_frames.count) {
        sink_text(sink, "\nNo frames; call lprof.frame() at the end of each.\n");
        return;
    }
    put_percentiles(profile, sink);
    HostFrameSeries host_frames = {0};
    sink_fail(sink, query_host_frames(profile, &host_frames));
    TextTable grid = {.alignment = "rrrrl"};
    text_table_row(&grid,
                   (const char *[]){"Frame", "Duration", "Collector", "Allocated", "Most in"});
    for (size_t i = 0; i < host_frames.count && i < limit; i++) {
        const HostFrame *frame = &host_frames.items[i];
        text_table_short_cell(&grid, units_decimal(frame->index, 0));
        text_table_short_cell(&grid, units_duration(frame->duration));
        text_table_short_cell(&grid, units_duration(frame->gc_time));
        text_table_short_cell(&grid, units_bytes(frame->allocated));
        add_culprit(&grid, profile, frame, sink);
    }
    text_table_finish(&grid, 0, sink);
    VEC_FREE(&host_frames);
}
