#include "core/os/clock.h"

#include "core/base/units.h"

static int64_t ask(int (*query)(clockid_t, struct timespec *), clockid_t clock) {
    struct timespec time = {0};
    query(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

int64_t clock_read(clockid_t clock) {
    return ask(clock_gettime, clock);
}

int64_t clock_monotonic(void) {
    return ask(clock_gettime, CLOCK_MONOTONIC);
}

int64_t clock_calendar(void) {
    return ask(clock_gettime, CLOCK_REALTIME);
}

int64_t clock_of_last_kernel_tick(void) {
    return ask(clock_gettime, CLOCK_MONOTONIC_COARSE);
}

int64_t clock_kernel_tick(void) {
    return ask(clock_getres, CLOCK_MONOTONIC_COARSE);
}
