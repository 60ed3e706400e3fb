/* Writing needs malloc and a state that is at rest, so the handler does it only where the thread is
 * blocked in a system call. Otherwise it sets a hook, and a timer repeats the signal until one of
 * the two has happened. Code that does neither for long is interrupted wherever it is. */
#include "agent/termination.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/machine.h"
#include "core/os/own_signals.h"
#include "core/os/process.h"
#include "core/runtime/state/running.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MILLISECOND (1000 * NS_PER_MICROSECOND)
#define BETWEEN_LOOKS (10 * MILLISECOND)
#define PATIENCE (500 * MILLISECOND)

/* Writing is given up after so long. A pipe may have no reader, and code that was interrupted may
 * hold a lock or have left the heap in disorder. */
#define LONGEST_WRITING (120 * NS_PER_SECOND)
#define LONGEST_FORCED_WRITING (5 * NS_PER_SECOND)
#define LONGEST_STALL (2 * NS_PER_SECOND)

static struct {
    _Atomic(Runtime *) runtime;
    unsigned watchers; /* may both be watching */
    pid_t process;
    pid_t thread;
    StackBounds bounds;
    int signal;
    _Atomic int64_t requested_at;
    atomic_bool writing;
    _Atomic int64_t deadline;
    _Atomic int64_t last_progress;
    Chain chain;
} termination;

static void finish(void *runtime) {
    runtime_finish_at_exit(runtime);
}

static void finish_and_die(int64_t allowed) {
    termination.last_progress = clock_monotonic();
    termination.deadline = termination.last_progress + allowed;
    termination.writing = true;
    signal_send_later(SIGKILL, allowed + NS_PER_SECOND, 0);
    if (termination.signal == SIGTERM) {
        __fpurge(stdout);
        signal_unblock(SIGTERM);
    }
    Runtime *runtime = termination.runtime;
    if (runtime)
        process_try(finish, runtime);
    signal_die(termination.signal);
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

/* Dies if writing is past its deadline, or has been blocked for too long. Waiting for a child
 * counts as progress, since the child may be doing the writing. */
static void supervise_writing(int64_t now, const void *signal_context) {
    if (!signal_found_a_wait(signal_context) ||
        registers_syscall_number(signal_context) == SYS_wait4)
        termination.last_progress = now;
    if (now > termination.deadline || now - termination.last_progress > LONGEST_STALL)
        signal_die(SIGTERM);
}

static void handle_here(Runtime *runtime, int64_t waited, const void *signal_context) {
    bool blocked = signal_found_a_wait(signal_context);
    termination_request(SIGTERM, signal_context);
    if (!runtime->busy && !runtime->writing && (blocked || waited > PATIENCE))
        finish_and_die(blocked ? LONGEST_WRITING : LONGEST_FORCED_WRITING);
    /* The program was already writing an output, and may be stuck in that. */
    supervise_writing(termination.requested_at + waited, signal_context);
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
    bool writing = termination.writing;
    if (!is_caught())
        return;
    if ((!runtime && !writing) || termination.process != getpid()) {
        signal_die(number);
        return;
    }
    if (atomic_compare_exchange_strong(&termination.requested_at, &none, now)) {
        termination.last_progress = now;
        termination.deadline = now + LONGEST_WRITING;
        signal_send_later(SIGTERM, BETWEEN_LOOKS, BETWEEN_LOOKS);
    }
    int64_t waited = now - termination.requested_at;
    if (gettid() != termination.thread) {
        bool passed = tgkill(getpid(), termination.thread, number) == 0;
        if (!termination.writing && (!passed || waited > LONGEST_FORCED_WRITING))
            signal_die(number);
    } else if (writing) {
        supervise_writing(now, context);
    } else {
        handle_here(runtime, waited, context);
    }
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
    termination.deadline = termination.last_progress = INT64_MAX;
    termination.runtime = runtime;
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    /* PID 1, as in a container, is not killed by an unhandled SIGTERM, so we must not act on it. */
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
        signal_die(SIGTERM);
    (void)signal(SIGTERM, SIG_DFL);
}
