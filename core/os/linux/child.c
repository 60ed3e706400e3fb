#include "core/os/child.h"

#include "core/os/signal_dispatch.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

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
Status child_start(Status (*job)(void *context), void *context, int kept, Child *child) {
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
    pid_t process = fork();
    if (process == 0) {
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

bool child_ended(Child *child, bool wait) {
    if (!child->shared)
        return true;
    pid_t reaped;
    do {
        reaped = waitpid(child->process, NULL, wait ? 0 : WNOHANG);
    } while (reaped < 0 && errno == EINTR);
    if (!reaped)
        return false;
    child->status = child->parent == getpid() ? *child->shared : ECHILD;
    munmap((void *)child->shared, sizeof *child->shared);
    child->shared = NULL;
    return true;
}
