/* Clocks, in nanoseconds. All but clock_date are safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <time.h>

int64_t clock_monotonic(void);
int64_t clock_calendar(void); /* since 1970 */

/* In UTC. */
struct tm clock_date(int64_t calendar_time);

/* The monotonic time of the latest kernel tick. */
int64_t clock_of_last_kernel_tick(void);

/* The time between kernel ticks, which is the resolution of CPU timers or CPU clocks. */
int64_t clock_kernel_tick(void);
