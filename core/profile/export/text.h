/* Shared by the files that write the report for terminals. */
#pragma once

#include "core/format/text_table.h"
#include "core/profile/export/writers.h"

/* Percentiles, and the slowest host frames with the function that took most of each. */
void text_put_host_frames(const Report *report, size_t limit, Sink *sink);

/* For a profile of allocations. */
void text_put_peak(const Profile *profile, Sink *sink);
