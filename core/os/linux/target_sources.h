/* The two places that a target's memory can come from: a process, and a core file. */
#pragma once

#include "core/os/target.h"

static inline Target closed_target(void) {
    return (Target){.directory = -1,
                    .maps = -1,
                    .page_map = -1,
                    .root = -1,
                    .working_directory = -1,
                    .core = -1};
}

size_t read_process(const Target *target, const Transfer *transfers, size_t count);
size_t read_core(const Target *target, const Transfer *transfers, size_t count);

bool each_used_in_process(const Target *target, uintptr_t start, uintptr_t end, RangeVisitor visit,
                          void *context);
