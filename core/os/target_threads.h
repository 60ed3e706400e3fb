/* What the kernel says of a target's threads. Asking does not disturb them. */
#pragma once

#include "core/os/target.h"

/* Cheaper than target_refresh. 0 if the process is gone. */
size_t target_thread_count(const Target *target);

typedef struct {
    bool exists;
    /* A running thread's figure may be behind by a kernel tick. */
    int64_t cpu_time;
    int64_t time_queued; /* ready to run, up to when it last got a processor; 0 if unknown */
    int64_t runs;        /* how often it has got a processor */
} ThreadUsage;

ThreadUsage target_thread_usage(const Target *target, pid_t thread);

typedef enum {
    THREAD_WAITING,
    THREAD_RUNNING, /* or ready to run */
    THREAD_STOPPED, /* by a signal or a debugger */
} ThreadState;

typedef struct {
    ThreadState state;
    int processor;
} ThreadActivity;

ThreadActivity target_thread_activity(const Target *target, pid_t thread);

/* Where a waiting or paused thread is. Zeros for a running one. */
typedef struct {
    uintptr_t stack_pointer;
    bool in_system_call; /* other than one that an allocator makes */
} ThreadStop;

ThreadStop target_thread_stop(const Target *target, pid_t thread);

/* Moves the calling thread to another processor if it is on this one, and may use another. */
void leave_processor(int processor);

/* Sleeps until a monotonic time, or a signal. */
void sleep_until(int64_t time);
