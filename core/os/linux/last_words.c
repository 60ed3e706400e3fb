/* Writing needs malloc and a state that is at rest, so the handler does it only where the thread is
 * blocked in a system call. Otherwise it asks for a safe point, and a timer repeats the signal
 * until one of the two has happened. Code that does neither for long is interrupted wherever it is.
 */
#include "core/os/last_words.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/linux/own_signals.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/system_calls.h"
#include "core/os/process.h"
#include "core/os/unix/signal_chain.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BETWEEN_LOOKS (10 * NS_PER_MILLISECOND)
#define PATIENCE (500 * NS_PER_MILLISECOND)

/* Writing is given up after so long. A pipe may have no reader, and code that was interrupted may
 * hold a lock or have left the heap in disorder. */
#define LONGEST_WRITING (120 * NS_PER_SECOND)
#define LONGEST_FORCED_WRITING (5 * NS_PER_SECOND)
#define LONGEST_STALL (2 * NS_PER_SECOND)

static struct {
    _Atomic(const LastWords *) words;
    pid_t process;
    pid_t thread;
    int signal;
    _Atomic int64_t requested_at;
    atomic_bool writing;
    _Atomic int64_t deadline;
    _Atomic int64_t last_progress;
    void (*hosts_interrupt_handler)(int);
} termination;

static void finish_and_die(int64_t allowed) {
    termination.last_progress = clock_monotonic();
    termination.deadline = termination.last_progress + allowed;
    termination.writing = true;
    signal_send_later(SIGKILL, allowed + NS_PER_SECOND, 0);
    if (termination.signal == SIGTERM) {
        __fpurge(stdout);
        signal_unblock(SIGTERM);
    }
    const LastWords *words = termination.words;
    if (words)
        process_try(words->work, NULL);
    signal_die(termination.signal);
}

void last_words_say(void) {
    finish_and_die(LONGEST_WRITING);
}

static void request(int number, const void *signal_context) {
    const LastWords *words = termination.words;
    if (!words)
        return;
    termination.signal = number;
    words->ask_for_safe_point(signal_context);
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

static void handle_here(const LastWords *words, int64_t waited, const void *signal_context) {
    bool blocked = signal_found_a_wait(signal_context);
    request(SIGTERM, signal_context);
    if (words->may_begin() && (blocked || waited > PATIENCE))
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
    const LastWords *words = termination.words;
    bool writing = termination.writing;
    if (!is_caught())
        return;
    if ((!words && !writing) || termination.process != getpid()) {
        signal_die(number);
        return;
    }
    if (atomic_compare_exchange_strong(&termination.requested_at, &none, now)) {
        termination.last_progress = now;
        termination.deadline = now + LONGEST_WRITING;
        signal_send_later(SIGTERM, BETWEEN_LOOKS, BETWEEN_LOOKS);
    }
    int64_t waited = now - termination.requested_at;
    if (kernel_thread_id() != termination.thread) {
        bool passed = signal_thread(termination.thread, number) == 0;
        if (!termination.writing && (!passed || waited > LONGEST_FORCED_WRITING))
            signal_die(number);
    } else if (writing) {
        supervise_writing(now, context);
    } else {
        handle_here(words, waited, context);
    }
    errno = saved_errno;
}

void last_words_watch(const LastWords *words) {
    termination.process = getpid();
    termination.thread = kernel_thread_id();
    termination.requested_at = 0;
    termination.deadline = termination.last_progress = INT64_MAX;
    termination.words = words;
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

void last_words_unwatch(void) {
    termination.words = NULL;
    if (termination.writing || !is_caught())
        return;
    if (termination.requested_at && termination.process == getpid())
        signal_die(SIGTERM);
    (void)signal(SIGTERM, SIG_DFL);
}

static void handle_interrupt(int number, siginfo_t *signal, void *context);

static void catch_interrupt(void) {
    struct sigaction action = {.sa_sigaction = handle_interrupt,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
}

static void handle_interrupt(int number, siginfo_t *signal, void *context) {
    (void)signal;
    int saved_errno = errno;
    if (termination.hosts_interrupt_handler) {
        termination.hosts_interrupt_handler(number);
        termination.hosts_interrupt_handler = NULL;
        catch_interrupt();
    } else {
        request(SIGINT, context);
    }
    errno = saved_errno;
}

void last_words_at_second_interrupt(void) {
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        termination.hosts_interrupt_handler = action.sa_handler;
        catch_interrupt();
    }
}
