#include "core/os/fast_clock.h"

#include "core/base/units.h"
#include "core/os/clock.h"

#define PERIOD NS_PER_MILLISECOND

/* A reading that takes more cycles than this was interrupted, so its moment is not known. */
enum { LONGEST_READING = 4000 };

int64_t fast_clock_read_true(FastClock *clock) {
    uint64_t before = count_cycles();
    int64_t now = clock_monotonic();
    uint64_t after = count_cycles();
    int64_t elapsed = now - clock->time;
    if (!after || after - before > LONGEST_READING || elapsed < PERIOD / 2)
        return now;
    uint64_t cycles = before + (after - before) / 2;
    double rate = (double)elapsed / (double)(cycles - clock->cycles + 1) * 0x1p32;
    /* The rate must be seen twice, since the counter can jump, as when the machine sleeps. */
    bool is_steady = rate > (double)clock->rate * 0.999 && rate < (double)clock->rate * 1.001;
    clock->rate = rate < 0x1p40 ? (uint64_t)rate : 0;
    clock->reach = is_steady && clock->rate ? ((uint64_t)PERIOD << 32) / clock->rate : 0;
    clock->cycles = cycles;
    clock->time = now;
    return now;
}
