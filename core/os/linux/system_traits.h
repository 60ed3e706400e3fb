/* See core/os/system.h. */
#pragma once

#include "core/os/unix/unix_traits.h"

enum {
    SYSTEM_FORKS_QUIETLY = 1,
    SYSTEM_DELAYS_SIGTERM = 1,
    SYSTEM_READS_OTHERS = 1,
    SYSTEM_HAS_CPU_TIMERS = 1,
};

#ifdef __GLIBC__
#define HAS_ON_EXIT
#endif
