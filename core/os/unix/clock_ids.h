/* Any clock that has an id, in nanoseconds. Safe in a signal handler. */
#pragma once

#include "core/base/units.h"
#include "core/os/clock.h"

#include <sys/time.h>
#include <time.h>

static inline int64_t timespec_nanoseconds(struct timespec time) {
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec timespec_from_nanoseconds(int64_t time) {
    return (struct timespec){time / NS_PER_SECOND, time % NS_PER_SECOND};
}

static inline int64_t timeval_nanoseconds(struct timeval time) {
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_MICROSECOND;
}

static inline int64_t clock_read(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return timespec_nanoseconds(time);
}
