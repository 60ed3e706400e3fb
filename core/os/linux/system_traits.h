/* See core/os/system.h. */
#pragma once

#include "core/os/unix/unix_traits.h"

#include <features.h>

enum {
    SYSTEM_FORKS_QUIETLY = 1,
    SYSTEM_DELAYS_SIGTERM = 1,
    SYSTEM_READS_OTHERS = 1,
    SYSTEM_HAS_CPU_TIMERS = 1,
};

/* glibc's default model may call malloc on first use, which is unsafe in a signal handler or an
 * allocator. musl's never does, and musl refuses the other in a library that is loaded late. */
#ifdef __GLIBC__
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#define HAS_ON_EXIT
#else
#define THREAD_LOCAL _Thread_local
#endif
