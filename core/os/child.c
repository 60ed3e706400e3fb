#include "core/os/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A peer of one of the host's sockets must not wait for us to close it too. */
static void leave_host(const sigset_t *mask) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
}

/* The result travels through shared memory, since the host may reap every child itself. */
Status child_start(Status (*job)(void *context), void *context, Child *child) {
    Status *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return errno;
    *shared = STATUS_CHILD_DIED;
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pid_t process = fork();
    if (process == 0) {
        leave_host(&mask);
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
