/* Clocks, in nanoseconds. All are safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Linux's ids for the calling thread's tick-based CPU clocks. libc has no names for them. */
enum { THREAD_TICKS_CLOCK = -4, THREAD_USER_TICKS_CLOCK = -3 };

int64_t clock_read(clockid_t clock);
int64_t clock_monotonic(void);
int64_t clock_calendar(void); /* since 1970 */

/* The calling thread's CPU time, and its time in the kernel. They advance only when a kernel tick
 * finds it running, or there. */
int64_t clock_thread_ticks(void);
int64_t clock_thread_system(void);

/* The monotonic time of the latest kernel tick. */
int64_t clock_of_last_kernel_tick(void);

/* The time between kernel ticks, which is the resolution of CPU timers. */
int64_t clock_kernel_tick(void);
