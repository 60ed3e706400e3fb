#include "core/os/clock.h"

#include "core/base/units.h"
#include "core/os/cpu.h"
#include "core/os/portable/stopper.h"
#include "core/os/thread.h"
#include "core/os/usage.h"
#include "core/os/windows/win32.h"

#include <psapi.h>

/* 0 where the system does not count a thread's cycles. */
static double nanoseconds_per_cycle;

int64_t clock_monotonic(void) {
    LARGE_INTEGER count;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * NS_PER_SECOND +
           count.QuadPart % rate.QuadPart * NS_PER_SECOND / rate.QuadPart;
}

int64_t clock_calendar(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return calendar_time_of(now);
}

struct tm clock_date(int64_t calendar_time) {
    struct tm date = {0};
    (void)gmtime_s(&date, &(time_t){calendar_time / NS_PER_SECOND});
    return date;
}

int64_t clock_kernel_tick(void) {
    return NS_PER_SECOND / 64;
}

/* Reads the clock between two readings of the cycle counter, and tries again if a preemption has
 * put those far apart. */
static void read_together(uint64_t *cycles, int64_t *time) {
    enum { LONGEST_READING = 20000, MOST_TRIES = 100 };
    uint64_t before = 0;
    for (int tries = 0; !tries || (*cycles - before > LONGEST_READING && tries < MOST_TRIES);
         tries++) {
        before = count_cycles();
        *time = clock_monotonic();
        *cycles = count_cycles();
    }
}

/* A thread's cycles are those of the processor's steady counter, whose rate has to be measured. */
static void measure_cycles(void) {
    ULONG64 used = 0;
    if (!QueryThreadCycleTime(GetCurrentThread(), &used) || !used)
        return;
    uint64_t cycles[2];
    int64_t times[2];
    read_together(&cycles[0], &times[0]);
    Sleep(2);
    read_together(&cycles[1], &times[1]);
    nanoseconds_per_cycle = (double)(times[1] - times[0]) / (double)(cycles[1] - cycles[0] + 1);
}

static bool counts_cycles(void) {
    static Once once = ONCE_INIT;
    run_once(&once, measure_cycles);
    return nanoseconds_per_cycle > 0;
}

int64_t cpu_clock_resolution(void) {
    return counts_cycles() ? 0 : clock_kernel_tick();
}

static int64_t cpu_time_by(BOOL(WINAPI *ask)(HANDLE, FILETIME *, FILETIME *, FILETIME *,
                                             FILETIME *),
                           HANDLE subject) {
    FILETIME unused;
    FILETIME kernel = {0};
    FILETIME user = {0};
    ask(subject, &unused, &unused, &kernel, &user);
    return (file_time_units(kernel) + file_time_units(user)) * NS_PER_FILE_TIME;
}

int64_t cpu_clock_of(HANDLE thread) {
    ULONG64 cycles = 0;
    if (!counts_cycles())
        return cpu_time_by(GetThreadTimes, thread);
    QueryThreadCycleTime(thread, &cycles);
    return (int64_t)((double)cycles * nanoseconds_per_cycle);
}

int64_t cpu_clock_of_this_thread(void) {
    return cpu_clock_of(GetCurrentThread());
}

Usage usage_so_far(void) {
    return (Usage){cpu_clock_of_this_thread(),
                   cpu_time_by(GetProcessTimes, GetCurrentProcess()) - tickers_own_cpu_time(),
                   .waits = tickers_waits_seen_here()};
}

uint64_t usage_resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS memory = {0};
    K32GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    return memory.WorkingSetSize;
}
