#include "core/os/clock.h"

#include "core/os/unix/clock_ids.h"

int64_t clock_monotonic(void) {
    return clock_read(CLOCK_MONOTONIC);
}

int64_t clock_calendar(void) {
    return clock_read(CLOCK_REALTIME);
}

struct tm clock_date(int64_t calendar_time) {
    struct tm date = {0};
    gmtime_r(&(time_t){calendar_time / NS_PER_SECOND}, &date);
    return date;
}
