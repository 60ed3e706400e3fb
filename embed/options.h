/* Turns the C API's options into settings. Each function records its failure for
 * lprof_last_error. */
#pragma once

#include "core/binding/settings.h"
#include "core/profile/export/writers.h"
#include "embed/lprof.h"

/* `given` may be NULL. Each also fills `whole`, with zeros for the fields that the caller lacks. */
Status read_cpu_options(const lprof_CpuOptions *given, lprof_CpuOptions *whole, Settings *settings);
Status read_alloc_options(const lprof_AllocOptions *given, lprof_AllocOptions *whole,
                          Settings *settings);
Status read_heap_options(const lprof_HeapOptions *given, lprof_HeapOptions *whole,
                         Settings *settings);

/* An index into `choices`, which ends with NULL; 0 if `given` is NULL. */
Status read_choice(const char *option, const char *given, const char *const *choices,
                   size_t *index);

/* One that the profile has; the first if `given` is NULL. */
Status read_metric(const Profile *profile, const char *given, size_t *metric);

static inline Span span_or_empty(const char *text) {
    return span_of(text ? text : "");
}

/* The options `sort` and `by`. */
Status read_arrangement(const char *sort, const char *by, Report *report);
