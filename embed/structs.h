/* Reads and fills the structs of a caller that was compiled with an older or a newer lprof.h. Each
 * function records its failure for lprof_last_error.
 *
 * A struct starts with its size. A size of 0 stands for that of the release which introduced the
 * struct, so `last_of_first_release` must never change. A new field must not start in the padding
 * at an older struct's end, where a caller may have left anything. */
#pragma once

#include "core/base/status.h"

#include <stddef.h>

#define SIZE_THROUGH(whole, field)                                                                 \
    ((size_t)((const char *)(&(whole)->field + 1) - (const char *)(whole)))

/* Fills `whole`, with zeros for the fields that the caller lacks. `given` may be NULL. */
#define READ_STRUCT(given, whole, last_of_first_release)                                           \
    struct_read(given, whole, sizeof *(whole), SIZE_THROUGH(whole, last_of_first_release))

/* Fills as much as the caller has, with zeros for the fields that we lack. Keeps its `size`. */
#define WRITE_STRUCT(wanted, whole, last_of_first_release)                                         \
    struct_write(wanted, whole, sizeof *(whole), SIZE_THROUGH(whole, last_of_first_release))

Status struct_read(const void *given, void *whole, size_t size, size_t first_size);
Status struct_write(void *wanted, const void *whole, size_t size, size_t first_size);
