#include "core/os/usage.h"

#include "core/os/linux/resident.h"
#include "core/os/unix/clock_ids.h"

#include <fcntl.h>
#include <sys/resource.h>

Usage usage_so_far(void) {
    struct rusage thread = {0};
    struct rusage children = {0};
    getrusage(RUSAGE_THREAD, &thread);
    getrusage(RUSAGE_CHILDREN, &children);
    return (Usage){clock_read(CLOCK_THREAD_CPUTIME_ID), clock_read(CLOCK_PROCESS_CPUTIME_ID),
                   timeval_nanoseconds(children.ru_utime) + timeval_nanoseconds(children.ru_stime),
                   thread.ru_nvcsw, thread.ru_nivcsw};
}

/* The process's own file is empty once its first thread has ended. */
uint64_t usage_resident_bytes(void) {
    uint64_t bytes = resident_bytes(AT_FDCWD, "/proc/self/statm");
    return bytes ? bytes : resident_bytes(AT_FDCWD, "/proc/thread-self/statm");
}
