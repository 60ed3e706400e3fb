#include "core/os/clock.h"

#include "core/base/units.h"

#include <time.h>

/* Linux's ids for the calling thread's tick-based CPU clocks. libc has no names for them. */
enum { THREAD_USER_AND_SYSTEM_TICKS = -4, THREAD_USER_TICKS = -3 };

static int64_t ask(int (*query)(clockid_t, struct timespec *), clockid_t clock) {
    struct timespec time = {0};
    query(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

int64_t clock_monotonic(void) {
    return ask(clock_gettime, CLOCK_MONOTONIC);
}

int64_t clock_calendar(void) {
    return ask(clock_gettime, CLOCK_REALTIME);
}

int64_t clock_thread_cpu(void) {
    return ask(clock_gettime, CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_thread_system(void) {
    int64_t both = ask(clock_gettime, THREAD_USER_AND_SYSTEM_TICKS);
    return both - ask(clock_gettime, THREAD_USER_TICKS);
}

int64_t clock_kernel_tick(void) {
    return ask(clock_getres, CLOCK_MONOTONIC_COARSE);
}
