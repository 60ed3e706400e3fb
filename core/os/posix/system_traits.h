/* See core/os/system.h. */
#pragma once

#include "core/os/unix/unix_traits.h"

enum {
    SYSTEM_FORKS_QUIETLY = 0,
    SYSTEM_DELAYS_SIGTERM = 0,
    SYSTEM_READS_OTHERS = 0,
    SYSTEM_HAS_CPU_TIMERS = 0,
};

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif
