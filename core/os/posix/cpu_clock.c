#include "core/os/posix/cpu_clock.h"

#include "core/os/portable/stopper.h"
#include "core/os/unix/clock_ids.h"
#include "core/os/usage.h"

#include <pthread.h>
#include <sys/resource.h>

/* macOS lacks the option of POSIX that has pthread_getcpuclockid. */
#ifdef __APPLE__
#include <mach/mach.h>

Status cpu_clock_open(CpuClock *clock) {
    *clock = (CpuClock)pthread_mach_thread_np(pthread_self());
    return STATUS_OK;
}

static thread_basic_info_data_t ask_mach(CpuClock clock) {
    thread_basic_info_data_t facts = {0};
    mach_msg_type_number_t size = THREAD_BASIC_INFO_COUNT;
    thread_info((thread_inspect_t)clock, THREAD_BASIC_INFO, (thread_info_t)&facts, &size);
    return facts;
}

const bool SYSTEM_SAYS_WHO_RUNS = true;

bool cpu_clock_is_running(CpuClock clock) {
    return ask_mach(clock).run_state == TH_STATE_RUNNING;
}

/* In a signal handler, asking Mach could take the reply to a question of the host's. */
int64_t cpu_clock_read(CpuClock clock) {
    if (clock == (CpuClock)pthread_mach_thread_np(pthread_self()))
        return cpu_clock_of_this_thread();
    thread_basic_info_data_t used = ask_mach(clock);
    return (used.user_time.seconds + used.system_time.seconds) * NS_PER_SECOND +
           (used.user_time.microseconds + used.system_time.microseconds) * NS_PER_MICROSECOND;
}
#else
Status cpu_clock_open(CpuClock *clock) {
    clockid_t id = 0;
    Status status = pthread_getcpuclockid(pthread_self(), &id);
    *clock = id;
    return status;
}

int64_t cpu_clock_read(CpuClock clock) {
    return clock_read((clockid_t)clock);
}

const bool SYSTEM_SAYS_WHO_RUNS = false;

bool cpu_clock_is_running(CpuClock clock) {
    (void)clock;
    return false;
}
#endif

int64_t cpu_clock_of_this_thread(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* POSIX does not tell it. This is a common one, and only sets how late a tick may be. */
int64_t clock_kernel_tick(void) {
    return 4 * NS_PER_MILLISECOND;
}

Usage usage_so_far(void) {
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    return (Usage){cpu_clock_of_this_thread(),
                   clock_read(CLOCK_PROCESS_CPUTIME_ID) - tickers_own_cpu_time(),
                   timeval_nanoseconds(children.ru_utime) + timeval_nanoseconds(children.ru_stime),
                   tickers_waits_seen_here()};
}

uint64_t usage_resident_bytes(void) {
    return 0;
}
