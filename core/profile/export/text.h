/* Shared by the files that write the report for terminals. */
#pragma once

#include "core/format/text_table.h"
#include "core/profile/export/writers.h"

ShortString text_amount(const Report *report, int64_t value);

/* What percentages are of: all that the report shows, or in a diff the base. 0 if it is not known.
 */
int64_t text_whole(const Report *report);

/* Two cells: the amount, and its share of `whole`, or in a diff a word that it is within `margin`.
 */
void text_add_share(TextTable *grid, const Report *report, int64_t value, int64_t whole,
                    int64_t margin);

/* One cell. Line 0 is left out. */
void text_add_place(TextTable *grid, const Profile *profile, StringId source, uint32_t line);

/* The same for a function; empty for a file, which its name says. */
void text_add_definition(TextTable *grid, const Profile *profile, FunctionId id);

/* `suspended` has no profile if there is no such time. */
void text_put_heading(const Report *running, const Report *suspended, Sink *sink);
void text_put_diff_heading(const Report *report, Sink *sink);

void text_put_functions(const Report *report, size_t limit, Sink *sink);
void text_put_lines(const Report *report, size_t limit, Sink *sink);

/* The callers and callees of the report's `name`. */
void text_put_callers(const Report *report, size_t limit, Sink *sink);

/* By owner or by type. */
void text_put_breakdown(const Report *report, bool owners, size_t limit, Sink *sink);

/* The report's key, or in the summary the first few keys. */
void text_put_labels(const Report *report, size_t limit, Sink *sink);
void text_put_zones(const Report *report, size_t limit, Sink *sink);

/* For a profile that has only suspended time. */
void text_put_waits(const Report *report, size_t limit, Sink *sink);

/* The report's view, which is VIEW_TREE or VIEW_INVERTED. */
void text_put_tree(const Report *report, size_t limit, Sink *sink);

/* `function` is a profile_function_key. */
void text_put_tree_of_callers(const Report *report, uint64_t function, size_t limit, Sink *sink);

/* Percentiles, and the slowest host frames with the function that took most of each. */
void text_put_host_frames(const Report *report, size_t limit, Sink *sink);

/* For a profile of allocations. */
void text_put_peak(const Profile *profile, Sink *sink);
