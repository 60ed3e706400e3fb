#include "core/os/target_threads.h"

#include "core/base/units.h"
#include "core/os/linux/target_proc.h"
#include "core/os/unix/clock_ids.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The directory has a link for each thread, and its own two. */
size_t target_thread_count(const Target *target) {
    struct stat tasks;
    return fstatat(target->directory, "task", &tasks, 0) == 0 && tasks.st_nlink > 2
               ? tasks.st_nlink - 2
               : 0;
}

/* Some kernels keep no scheduler statistics. Then time comes in coarse steps, and each look must
 * assume that the thread has run. */
static ThreadUsage coarse_usage(const Target *target, pid_t thread) {
    static int64_t looks;
    char text[1024];
    if (!proc_read_of_thread(target->directory, thread, "stat", text, sizeof text))
        return (ThreadUsage){0};
    int64_t steps = strtoll(proc_stat_field(text, STAT_USER_TIME), NULL, 10) +
                    strtoll(proc_stat_field(text, STAT_SYSTEM_TIME), NULL, 10);
    return (ThreadUsage){true, steps * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)), .runs = ++looks};
}

ThreadUsage target_thread_usage(const Target *target, pid_t thread) {
    char text[128];
    char *at = text;
    proc_read_of_thread(target->directory, thread, "schedstat", text, sizeof text);
    ThreadUsage usage = {true, strtoll(at, &at, 10)};
    usage.time_queued = strtoll(at, &at, 10);
    usage.runs = strtoll(at, &at, 10);
    return usage.runs ? usage : coarse_usage(target, thread);
}

ThreadActivity target_thread_activity(const Target *target, pid_t thread) {
    char text[1024];
    proc_read_of_thread(target->directory, thread, "stat", text, sizeof text);
    char state = *proc_stat_field(text, STAT_STATE);
    return (ThreadActivity){state == 'R'                   ? THREAD_RUNNING
                            : state == 'T' || state == 't' ? THREAD_STOPPED
                                                           : THREAD_WAITING,
                            (int)strtol(proc_stat_field(text, STAT_PROCESSOR), NULL, 10)};
}

/* The file has the call's number, or -1, and ends with the stack pointer and the instruction. */
ThreadStop target_thread_stop(const Target *target, pid_t thread) {
    char text[256];
    proc_read_of_thread(target->directory, thread, "syscall", text, sizeof text);
    char *instruction = strrchr(text, ' ');
    if (instruction)
        *instruction = '\0';
    const char *stack_pointer = strrchr(text, ' ');
    if (!stack_pointer)
        return (ThreadStop){0};
    long call = strtol(text, NULL, 10);
    bool allocates = call == SYS_brk || call == SYS_mmap || call == SYS_munmap ||
                     call == SYS_mremap || call == SYS_madvise || call == SYS_mprotect;
    return (ThreadStop){strtoul(stack_pointer, NULL, 16), call >= 0 && !allocates};
}

/* Forbids the processor for a moment. The kernel then moves the thread at once, and does not move
 * it back when that is allowed again. */
void leave_processor(int processor) {
    cpu_set_t allowed;
    if (processor != sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)processor, &others);
    if (CPU_COUNT(&others) && sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void sleep_until(int64_t time) {
    struct timespec deadline = timespec_from_nanoseconds(time);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}
