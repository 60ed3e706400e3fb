/* Clocks, in nanoseconds. All are safe in a signal handler. */
#pragma once

#include <stdint.h>

int64_t clock_monotonic(void);
int64_t clock_calendar(void);   /* since 1970 */
int64_t clock_thread_cpu(void); /* of the calling thread */

/* The calling thread's time in the kernel. It advances only when a kernel tick finds it there. */
int64_t clock_thread_system(void);

/* The time between kernel ticks, which is the resolution of CPU timers. */
int64_t clock_kernel_tick(void);
