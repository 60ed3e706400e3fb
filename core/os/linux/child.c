#include "core/os/linux/own_signals.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/system_calls.h"
#include "core/os/process_locks.h"
#include "core/os/unix/fork.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

const int CHILD_WAIT_FLAGS = __WALL;

/* stdout's buffer is dropped, so that its text is not written twice. The system is called directly,
 * since a wrapper such as ASan's may take a lock, and nothing watches for a deadlock yet. */
void child_leave_host(int kept) {
    syscall(SYS_prctl, PR_SET_NAME, "lprof-writer"); /* `lprof exec` goes by this */
    __fpurge(stdout);
    if (kept > STDERR_FILENO + 1)
        syscall(SYS_close_range, STDERR_FILENO + 1, kept - 1, 0);
    if (kept != CHILD_KEEPS_ALL)
        syscall(SYS_close_range, (kept > STDERR_FILENO ? kept : STDERR_FILENO) + 1, ~0U, 0);
}

Status child_start(Status (*job)(void *context), void *context, int kept, Child *child) {
    return child_start_with(fork, job, context, kept, child);
}

/* An emulator may refuse a child that sends no SIGCHLD. And musl must make the child itself, or an
 * abort there would signal the thread that it still takes for its own, which is the host's. */
static pid_t clone_process(void) {
#ifdef __GLIBC__
    long process = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (process < 0 && errno == EINVAL)
        process = syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
    return (pid_t)process;
#else
    return _Fork();
#endif
}

/* Like fork, but the host cannot notice: its fork handlers do not run, and it gets no SIGCHLD. So
 * malloc's locks are not taken either, and the child may find one held for ever. */
static pid_t fork_quietly(void) {
    ProcessLock held = 0;
    while (held < LOCK_COUNT && process_lock_soon(held))
        held++;
    errno = EDEADLK;
    pid_t process = held == LOCK_COUNT ? clone_process() : -1;
    if (!process)
        process_enter_child();
    while (process && held)
        process_unlock(--held);
    return process;
}

/* A child has one thread, so nobody will release a lock that it waits for. */
static void check_for_deadlock(int number, siginfo_t *signal, void *context) {
    (void)number, (void)signal;
    if (registers_syscall_state(context) == SYSCALL_RESTARTING &&
        registers_syscall_number(context) == SYS_futex) {
        *childs_own_status = EDEADLK;
        _exit(0);
    }
}

typedef struct {
    Status (*job)(void *context);
    void *context;
} WatchedJob;

void child_expect_no_work(bool expect) {
    static const struct timeval LITTLE = {.tv_usec = 200000};
    static const struct timeval MOST = {.tv_sec = 100};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = expect ? LITTLE : MOST}, NULL);
}

static Status run_watched(void *context) {
    enum { MICROSECONDS_BETWEEN_CHECKS = 10000 };
    const WatchedJob *watched = context;
    struct timeval period = {0, MICROSECONDS_BETWEEN_CHECKS};
    sigaction(SIGALRM,
              &(struct sigaction){.sa_sigaction = check_for_deadlock,
                                  .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    (void)signal(SIGPROF, SIG_DFL);
    signal_unblock(SIGALRM);
    signal_unblock(SIGPROF);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    child_expect_no_work(false);
    return watched->job(watched->context);
}

Status child_run_quietly(Status (*job)(void *context), void *context) {
    return child_run_quietly_keeping(job, context, -1);
}

Status child_run_quietly_keeping(Status (*job)(void *context), void *context, int kept) {
    enum { MOST_TRIES = 20 };
    Child child = {.status = EDEADLK};
    Status status = STATUS_OK;
    for (int tries = 0; !status && child.status == EDEADLK && tries < MOST_TRIES; tries++) {
        status =
            child_start_with(fork_quietly, run_watched, &(WatchedJob){job, context}, kept, &child);
        child_ended(&child, true);
    }
    return status ? status : child.status;
}
