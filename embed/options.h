/* Turns the C API's options into settings. Each function records its failure for
 * lprof_last_error. */
#pragma once

#include "core/binding/settings.h"
#include "embed/lprof.h"

/* `given` may be NULL. Each also fills `whole`, with zeros for the fields that the caller lacks. */
Status read_cpu_options(const lprof_CpuOptions *given, lprof_CpuOptions *whole, Settings *settings);
Status read_alloc_options(const lprof_AllocOptions *given, lprof_AllocOptions *whole,
                          Settings *settings);
Status read_heap_options(const lprof_HeapOptions *given, lprof_HeapOptions *whole,
                         Settings *settings);
