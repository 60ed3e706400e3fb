#include "core/os/linux/own_signals.h"

#include "core/base/units.h"
#include "core/os/linux/registers.h"
#include "core/os/unix/clock_ids.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

void signal_send_later(int number, int64_t delay, int64_t period) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){{0, period}, timespec_from_nanoseconds(delay)},
                      NULL);
}

/* The mask is read first, and changed only if need be. A tick that lands in the call that unblocks
 * would be taken for one that the host had blocked. */
void signal_unblock(int number) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (!sigismember(&blocked, number))
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

void signal_die(int number) {
    (void)signal(number, SIG_DFL);
    signal_unblock(number);
    (void)raise(number);
}

bool signal_found_a_wait(const void *signal_context) {
    SyscallState call = registers_syscall_state(signal_context);
    return call == SYSCALL_BROKEN || call == SYSCALL_RESTARTING;
}
