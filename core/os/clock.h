/* Clocks, in nanoseconds. All are safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Linux's ids for the calling thread's CPU time and user time, as counted by the kernel ticks that
 * find it running. libc has no names for them. */
enum { THREAD_TICKS_CLOCK = -4, THREAD_USER_TICKS_CLOCK = -3 };

int64_t clock_read(clockid_t clock);
int64_t clock_monotonic(void);
int64_t clock_calendar(void); /* since 1970 */

/* The monotonic time of the latest kernel tick. */
int64_t clock_of_last_kernel_tick(void);

/* The time between kernel ticks, which is the resolution of CPU timers. */
int64_t clock_kernel_tick(void);
