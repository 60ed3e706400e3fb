/* The monotonic clock at about half its cost, for a caller that reads it very often.
 *
 * It counts the processor's cycles from the latest true reading, at the rate seen between the last
 * two. A true reading is taken at least once a millisecond, which bounds the error whatever the
 * cycle counter does. Readings never go backward. */
#pragma once

#include "core/os/cpu.h"

/* A zeroed one is ready. It serves one thread at a time. */
typedef struct {
    uint64_t cycles; /* at the latest true reading */
    int64_t time;
    uint64_t reach; /* how many cycles after it may be converted; 0 until the rate is known */
    uint64_t rate;  /* nanoseconds in 2^32 cycles */
    int64_t latest;
} FastClock;

int64_t fast_clock_read_true(FastClock *clock);

static inline int64_t fast_clock_read(FastClock *clock) {
    uint64_t passed = count_cycles() - clock->cycles;
    int64_t now = passed < clock->reach ? clock->time + (int64_t)(passed * clock->rate >> 32)
                                        : fast_clock_read_true(clock);
    return clock->latest = now > clock->latest ? now : clock->latest;
}
