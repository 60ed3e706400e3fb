/* System calls that not every C library has a function for. All are safe in a signal handler. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline pid_t kernel_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

static inline int signal_thread(pid_t thread, int number) {
    return (int)syscall(SYS_tgkill, getpid(), thread, number);
}

/* To the calling thread. */
static inline void signal_queue_here(int number, void *value) {
    siginfo_t signal = {.si_signo = number, .si_code = SI_QUEUE};
    signal.si_pid = getpid();
    signal.si_ptr = value;
    syscall(SYS_rt_tgsigqueueinfo, signal.si_pid, kernel_thread_id(), number, &signal);
}

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif
