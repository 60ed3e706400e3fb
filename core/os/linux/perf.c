#include "core/os/linux/perf.h"

#include "core/os/linux/system_calls.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool worth_asking(void) {
    const char *setting = getenv("LPROF_PERF");
    if (setting && *setting)
        return strcmp(setting, "0") != 0;
    /* A seccomp filter may kill the process for asking, as systemd's do. */
    return prctl(PR_GET_SECCOMP) <= 0;
}

/* A raw system call, since libc's close is a cancellation point and we may be holding locks. */
static void close_descriptor(int descriptor) {
    syscall(SYS_close, descriptor);
}

/* Moves our descriptor above 2. A program that has closed a standard stream expects it to stay
 * closed, and its next open to reuse that number. */
static int leave_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close_descriptor(descriptor);
    return moved;
}

/* A raw system call, since musl's ioctl takes an int, which this request does not fit. */
static bool read_id(int descriptor, uint64_t *id) {
    return syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, id) == 0;
}

PerfEvent perf_open(int64_t period, int signal) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    PerfEvent event = {0};
    if (!worth_asking())
        return event;
    int descriptor = leave_standard_streams(
        (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor < 0)
        return event;
    struct f_owner_ex owner = {F_OWNER_TID, kernel_thread_id()};
    event.descriptor = descriptor;
    event.open = fcntl(descriptor, F_SETOWN_EX, &owner) == 0 &&
                 fcntl(descriptor, F_SETSIG, signal) == 0 &&
                 fcntl(descriptor, F_SETFL, O_ASYNC) == 0 && read_id(descriptor, &event.id);
    if (!event.open)
        close_descriptor(descriptor);
    return event;
}

/* The host may have closed our descriptor, as daemons do, and reused its number. */
static bool is_still_ours(PerfEvent *event) {
    uint64_t id = 0;
    event->open = event->open && read_id(event->descriptor, &id) && id == event->id;
    return event->open;
}

bool perf_arm(PerfEvent *event, int64_t period, int signals) {
    if (!is_still_ours(event))
        return false;
    ioctl(event->descriptor, PERF_EVENT_IOC_PERIOD, &period);
    if (signals)
        ioctl(event->descriptor, PERF_EVENT_IOC_REFRESH, signals);
    return true;
}

bool perf_is_counting(PerfEvent *event) {
    uint64_t counts[2] = {0};
    for (size_t i = 0; i < 2 && is_still_ours(event); i++) {
        if (read(event->descriptor, &counts[i], sizeof *counts) < 0)
            return false;
    }
    return counts[1] > counts[0];
}

void perf_close(PerfEvent *event, bool disable) {
    if (!is_still_ours(event))
        return;
    if (disable)
        ioctl(event->descriptor, PERF_EVENT_IOC_DISABLE, 0);
    close_descriptor(event->descriptor);
    event->open = false;
}
