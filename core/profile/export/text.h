/* Shared by the files that write the report for terminals. */
#pragma once

#include "core/format/text_table.h"
#include "core/profile/export/writers.h"

/* Two cells: the amount, and its share of `whole`. */
void text_add_share(TextTable *grid, const Report *report, int64_t value, int64_t whole);

/* Two cells: the name, indented by its depth, and the place. */
void text_add_function(TextTable *grid, const Profile *profile, Function function, uint32_t depth);

/* One cell. Line 0 is left out. */
void text_add_place(TextTable *grid, const Profile *profile, StringId source, uint32_t line);

/* The report's key, or in the summary the first few keys. */
void text_put_labels(const Report *report, size_t limit, Sink *sink);
void text_put_zones(const Report *report, size_t limit, Sink *sink);

/* For a profile that has only suspended time. */
void text_put_waits(const Report *report, size_t limit, Sink *sink);

/* The report's view, which is VIEW_TREE or VIEW_INVERTED. */
void text_put_tree(const Report *report, size_t limit, Sink *sink);

/* Percentiles, and the slowest host frames with the function that took most of each. */
void text_put_host_frames(const Report *report, size_t limit, Sink *sink);

/* For a profile of allocations. */
void text_put_peak(const Profile *profile, Sink *sink);
