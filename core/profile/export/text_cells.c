/* The cells that the tables of a text report share. */
#include "core/base/units.h"
#include "core/profile/export/text.h"
#include "core/profile/noise.h"
#include "core/profile/suspended.h"

ShortString text_amount(const Report *report, int64_t value) {
    Spelling spell = unit_spelling(profile_unit(report->profile, report->metric));
    return report->profile->facts.is_diff ? units_signed(value, spell) : spell(value);
}

int64_t text_whole(const Report *report) {
    const Profile *profile = report->profile;
    return profile->facts.is_diff ? charges_sum(&profile->comparison.base, report->metric)
                                  : profile->magnitudes[report->metric];
}

void text_add_share(TextTable *grid, const Report *report, int64_t value, int64_t whole,
                    int64_t margin) {
    text_table_short_cell(grid, text_amount(report, value));
    if (!report->profile->facts.is_diff)
        text_table_short_cell(grid, units_percent(value, whole));
    else if (is_within_noise(value, margin))
        text_table_cell(grid, span_of("noise"));
    else
        text_table_short_cell(grid, whole && value ? units_change(value, whole) : (ShortString){0});
}

void text_add_place(TextTable *grid, const Profile *profile, StringId source, uint32_t line) {
    text_table_cell(grid, profile_string(profile, source));
    if (line)
        text_table_append_short(grid, ":", units_decimal(line & ~REMOVED_LINE, 0),
                                line & REMOVED_LINE ? " (removed)" : "");
}

void text_add_definition(TextTable *grid, const Profile *profile, FunctionId id) {
    Function function = profile_function(profile, id);
    if (function.name == function.source && !function.line)
        text_table_cell(grid, span_of(""));
    else
        text_add_place(grid, profile, function.source, function.line);
}
