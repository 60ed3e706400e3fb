#include "core/os/unix/clock_ids.h"

int64_t clock_of_last_kernel_tick(void) {
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

int64_t clock_kernel_tick(void) {
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return timespec_nanoseconds(resolution);
}
