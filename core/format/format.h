/* The output formats, by name and by file extension. */
#pragma once

#include "core/base/span.h"

typedef enum {
    FORMAT_LPROF_FILE,
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_PPROF,
    FORMAT_FOLDED,
    FORMAT_CPUPROFILE,
    FORMAT_HEAPPROFILE,
    FORMAT_HEAPSNAPSHOT,
    FORMAT_TRACE,
    FORMAT_COUNT,
} Format;

/* One bit for each Format. */
typedef unsigned FormatSet;
#define FORMAT_BIT(format) (1U << (format))

const char *format_name(Format format);
const char *format_extension(Format format);

/* FORMAT_COUNT if no format has that name. */
Format format_from_name(Span name);

/* Extensions match in any letter case, and a name without one is native. */
bool format_from_path(const char *path, Format *format);
