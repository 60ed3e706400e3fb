/* Results hold paths with slashes, so that they read and compare alike on every system. */
#pragma once

#include "core/base/short_string.h"
#include "core/os/system.h"

/* One that does not fit in `scratch` stays as it is. Safe in a signal handler. */
static inline Span path_with_slashes(Span path, ShortString *scratch) {
    if (SYSTEM_SEPARATOR == '/' || path.size > sizeof scratch->bytes)
        return path;
    for (size_t i = 0; i < path.size; i++)
        scratch->bytes[i] = (char)(path.bytes[i] == SYSTEM_SEPARATOR ? '/' : path.bytes[i]);
    return (Span){scratch->bytes, path.size};
}
