#include "core/os/usage.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/linux/resident.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static int64_t nanoseconds(struct timeval time) {
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_MICROSECOND;
}

Usage usage_so_far(void) {
    struct rusage thread = {0};
    struct rusage children = {0};
    getrusage(RUSAGE_THREAD, &thread);
    getrusage(RUSAGE_CHILDREN, &children);
    return (Usage){clock_read(CLOCK_THREAD_CPUTIME_ID), clock_read(CLOCK_PROCESS_CPUTIME_ID),
                   nanoseconds(children.ru_utime) + nanoseconds(children.ru_stime), thread.ru_nvcsw,
                   thread.ru_nivcsw};
}

Usage usage_since(const Usage *earlier) {
    Usage now = usage_so_far();
    return (Usage){now.thread_cpu - earlier->thread_cpu, now.process_cpu - earlier->process_cpu,
                   now.children_cpu - earlier->children_cpu, now.waits - earlier->waits,
                   now.preemptions - earlier->preemptions};
}

static Residence inherited;

/* The process's own file is empty once its first thread has ended. */
Residence usage_residence(void) {
    if (inherited.process)
        return inherited;
    uint64_t bytes = resident_bytes(AT_FDCWD, "/proc/self/statm");
    return (Residence){(uint32_t)getpid(),
                       bytes ? bytes : resident_bytes(AT_FDCWD, "/proc/thread-self/statm")};
}

void usage_inherit_residence(Residence parents) {
    inherited = parents;
}
