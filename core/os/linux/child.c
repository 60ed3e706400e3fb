#include "core/os/child.h"

#include "core/os/own_signals.h"
#include "core/os/process_locks.h"
#include "core/os/registers.h"
#include "core/os/signal_dispatch.h"
#include "core/os/usage.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a child: where its result goes. */
static volatile Status *own_status;

/* Runs in the child. It closes the host's descriptors, so that a socket's peer does not wait for
 * the child, and drops stdout's buffer, so that the text is not written twice. */
static void leave_host(const sigset_t *mask, int kept) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    prctl(PR_SET_NAME, "lprof-writer"); /* `lprof exec` goes by this */
    __fpurge(stdout);
    if (kept > STDERR_FILENO + 1)
        syscall(SYS_close_range, STDERR_FILENO + 1, kept - 1, 0);
    if (kept != CHILD_KEEPS_ALL)
        syscall(SYS_close_range, (kept > STDERR_FILENO ? kept : STDERR_FILENO) + 1, ~0U, 0);
}

/* The result travels through shared memory, since the host may reap every child itself. */
static Status start(pid_t (*make_child)(void), Status (*job)(void *context), void *context,
                    int kept, Child *child) {
    Status *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return errno;
    *shared = STATUS_CHILD_DIED;
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigdelset(&all, TICK_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    Residence residence = usage_residence();
    pid_t process = make_child();
    if (process == 0) {
        own_status = shared;
        usage_inherit_residence(residence);
        leave_host(&mask, kept);
        *shared = job(context);
        _exit(0);
    }
    Status status = process < 0 ? errno : STATUS_OK;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (status)
        munmap(shared, sizeof *shared);
    else
        *child = (Child){getpid(), process, shared};
    return status;
}

Status child_start(Status (*job)(void *context), void *context, int kept, Child *child) {
    return start(fork, job, context, kept, child);
}

bool child_ended(Child *child, bool wait) {
    if (!child->shared)
        return true;
    pid_t reaped;
    do {
        reaped = waitpid(child->process, NULL, __WALL | (wait ? 0 : WNOHANG));
    } while (reaped < 0 && errno == EINTR);
    if (!reaped)
        return false;
    child->status = child->parent == getpid() ? *child->shared : ECHILD;
    munmap((void *)child->shared, sizeof *child->shared);
    child->shared = NULL;
    return true;
}

/* A child has one thread, so nobody will release a lock that it waits for. */
static void check_for_deadlock(int number, siginfo_t *signal, void *context) {
    (void)number, (void)signal;
    if (registers_syscall_state(context) == SYSCALL_RESTARTING &&
        registers_syscall_number(context) == SYS_futex) {
        *own_status = EDEADLK;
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
            start(process_fork_quietly, run_watched, &(WatchedJob){job, context}, kept, &child);
        child_ended(&child, true);
    }
    return status ? status : child.status;
}
