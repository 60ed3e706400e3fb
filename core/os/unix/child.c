#include "core/os/child.h"

#include "core/os/unix/fork.h"
#include "core/os/unix/signal_chain.h"
#include "core/os/usage.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

volatile Status *childs_own_status;

void *child_share(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void child_unshare(void *memory, size_t size) {
    munmap(memory, size);
}

static void drop_handlers(const sigset_t *mask) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
}

/* The result travels through shared memory, since the host may reap every child itself. */
Status child_start_with(ProcessId (*make_child)(void), Status (*job)(void *context), void *context,
                        int kept, Child *child) {
    Status *shared = child_share(sizeof *shared);
    if (!shared)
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
        childs_own_status = shared;
        usage_inherit_residence(residence);
        drop_handlers(&mask);
        child_leave_host(kept);
        *shared = job(context);
        _exit(0);
    }
    Status status = process < 0 ? errno : STATUS_OK;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (status)
        child_unshare(shared, sizeof *shared);
    else
        *child = (Child){getpid(), process, shared};
    return status;
}

bool child_ended(Child *child, bool wait) {
    if (!child->shared)
        return true;
    pid_t reaped;
    do {
        reaped = waitpid(child->process, NULL, CHILD_WAIT_FLAGS | (wait ? 0 : WNOHANG));
    } while (reaped < 0 && errno == EINTR);
    if (!reaped)
        return false;
    child->status = child->parent == getpid() ? *child->shared : ECHILD;
    child_unshare((void *)child->shared, sizeof *child->shared);
    child->shared = NULL;
    return true;
}
