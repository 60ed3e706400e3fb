/* The text report's line about the peak. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/profile/export/text.h"
#include "core/profile/query.h"

static void put_largest_line(const Profile *profile, Sink *sink) {
    Rows rows = {0};
    sink_fail(sink, query_lines(profile, METRIC_PEAK_BYTES, &rows));
    if (rows.count) {
        Function function = profile_function(profile, rows.items[0].function);
        sink_between(sink, ", ",
                     units_percent(rows.items[0].self, profile->totals[METRIC_PEAK_BYTES]),
                     " of it from ");
        escape_plain(sink, profile_string(profile, function.name), "");
        sink_text(sink, " at ");
        escape_plain(sink, profile_string(profile, function.source), "");
        if (rows.items[0].line)
            sink_between(sink, ":", units_decimal(rows.items[0].line, 0), "");
    }
    VEC_FREE(&rows);
}

void text_put_peak(const Profile *profile, Sink *sink) {
    int64_t bytes = profile->totals[METRIC_PEAK_BYTES];
    if (!profile->facts.peak) {
        sink_text(sink, "Peak: not recorded\n");
        return;
    }
    bool is_sum = profile->facts.peak == PEAK_OF_EACH_STATE;
    sink_between(sink, is_sum ? "Each state's peak, added up: " : "Peak: ", units_bytes(bytes),
                 " live");
    const HeapSize *size = profile_size_at_peak(profile);
    if (size && bytes)
        sink_between(sink, " after ", units_duration(size->at), "");
    put_largest_line(profile, sink);
    sink_char(sink, '\n');
}
