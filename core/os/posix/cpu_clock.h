/* The CPU time of a thread, which any thread may read. A signal handler may read its own
 * thread's. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef intptr_t CpuClock;

/* For the calling thread. */
Status cpu_clock_open(CpuClock *clock);

int64_t cpu_clock_read(CpuClock clock);

/* Whether the system says if a thread is running, which is better than watching its clock. */
extern const bool SYSTEM_SAYS_WHO_RUNS;

/* Not for a signal handler. */
bool cpu_clock_is_running(CpuClock clock);
