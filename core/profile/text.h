/* Shared by the files that write the report for terminals. */
#pragma once

#include "core/base/grid.h"
#include "core/profile/writers.h"

/* Percentiles, and the slowest laps with the function that took most of each. */
void text_put_laps(const Report *report, size_t limit, Sink *sink);
