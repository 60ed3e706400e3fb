/* Writing needs malloc and a state that is at rest, so the handler does it only where the thread is
 * blocked in a system call. Otherwise it sets a hook, and a timer repeats the signal until one of
 * the two has happened. Code that does neither for long is interrupted wherever it is. */
#include "cli/termination.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/machine.h"
#include "core/os/process.h"
#include "core/runtime/running.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#define MILLISECOND (1000 * NS_PER_MICROSECOND)
#define BETWEEN_LOOKS (10 * MILLISECOND)
#define PATIENCE (500 * MILLISECOND)

/* After this long, a process that is still writing is killed. It may be waiting for a lock that the
 * interrupted code holds. */
#define LONGEST_WRITING (120 * NS_PER_SECOND)
#define LONGEST_FORCED_WRITING (5 * NS_PER_SECOND)

static struct {
    _Atomic(Runtime *) runtime;
    unsigned watchers; /* `lprof run` and lprof.auto may both be */
    pid_t process;
    pid_t thread;
    StackBounds bounds;
    int signal;
    _Atomic int64_t requested_at;
    atomic_bool writing;
    Chain chain;
} termination;

static void send_later(int number, int64_t delay, int64_t period) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(
            timer, 0,
            &(struct itimerspec){{0, period}, {delay / NS_PER_SECOND, delay % NS_PER_SECOND}},
            NULL);
}

static void die(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
}

static void finish(void *runtime) {
    runtime_finish_at_exit(runtime);
}

static void finish_and_die(int64_t deadline) {
    termination.writing = true;
    send_later(SIGKILL, deadline, 0);
    if (termination.signal == SIGTERM)
        __fpurge(stdout);
    Runtime *runtime = termination.runtime;
    if (runtime)
        process_try(finish, runtime);
    die(termination.signal);
}

static void on_hook(lua_State *L, lua_Debug *event) {
    (void)L, (void)event;
    finish_and_die(LONGEST_WRITING);
}

void termination_request(int number, const void *signal_context) {
    const Runtime *runtime = termination.runtime;
    if (!runtime)
        return;
    termination.signal = number;
    Interrupt interrupt = machine_interrupt(signal_context, termination.bounds);
    running_chain(runtime, &interrupt, &termination.chain);
    for (size_t i = 0; i < termination.chain.count; i++)
        lua_sethook(termination.chain.threads[i], on_hook,
                    LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void handle_here(Runtime *runtime, int64_t waited, const void *signal_context) {
    SyscallState call = machine_syscall_state(signal_context);
    bool is_blocked = call == SYSCALL_BROKEN || call == SYSCALL_RESTARTING;
    termination_request(SIGTERM, signal_context);
    if (!runtime->busy && !runtime->writing && (is_blocked || waited > PATIENCE))
        finish_and_die(is_blocked ? LONGEST_WRITING : LONGEST_FORCED_WRITING);
}

static void on_signal(int number, siginfo_t *signal, void *context);

static bool is_caught(void) {
    struct sigaction action;
    return sigaction(SIGTERM, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

/* The program's own handler may pass the signal on to the one that it found, which is this. */
static void on_signal(int number, siginfo_t *signal, void *context) {
    (void)signal;
    int saved_errno = errno;
    int64_t now = clock_monotonic();
    int64_t none = 0;
    Runtime *runtime = termination.runtime;
    if (!is_caught() || termination.writing)
        return;
    if (!runtime || termination.process != getpid()) {
        die(number);
        return;
    }
    if (atomic_compare_exchange_strong(&termination.requested_at, &none, now))
        send_later(SIGTERM, BETWEEN_LOOKS, BETWEEN_LOOKS);
    int64_t waited = now - termination.requested_at;
    if (gettid() == termination.thread)
        handle_here(runtime, waited, context);
    else if (tgkill(getpid(), termination.thread, number) != 0 || waited > LONGEST_FORCED_WRITING)
        die(number);
    if (waited > LONGEST_WRITING)
        die(number);
    errno = saved_errno;
}

void termination_watch(Runtime *runtime) {
    if (termination.runtime && termination.runtime != runtime)
        return;
    termination.watchers++;
    termination.process = getpid();
    termination.thread = gettid();
    termination.bounds = machine_stack();
    termination.requested_at = 0;
    termination.runtime = runtime;
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    /* The kernel spares a container's first process the signals that it does not handle. */
    if (action.sa_handler != SIG_DFL || termination.process == 1)
        return;
    action = (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaddset(&action.sa_mask, SIGINT);
    sigaddset(&action.sa_mask, TICK_SIGNAL);
    sigaction(SIGTERM, &action, NULL);
}

void termination_unwatch(const Runtime *runtime) {
    if (termination.runtime != runtime || --termination.watchers)
        return;
    termination.runtime = NULL;
    if (termination.writing || !is_caught())
        return;
    if (termination.requested_at && termination.process == getpid())
        die(SIGTERM);
    (void)signal(SIGTERM, SIG_DFL);
}
