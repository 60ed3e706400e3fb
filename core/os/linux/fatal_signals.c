/* The last work needs malloc, so the handler waits for a moment at which its thread cannot be
 * inside that: in a blocking call, or in Lua's own code. Until then a timer repeats the signal. */
#include "core/os/fatal_signals.h"

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/linux/own_signals.h"
#include "core/os/linux/registers.h"
#include "core/os/modules.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define BETWEEN_LOOKS (5000 * NS_PER_MICROSECOND)
#define PATIENCE (NS_PER_SECOND / 2)
#define LONGEST_WORK (120 * NS_PER_SECOND)
#define LONGEST_FORCED_WORK (5 * NS_PER_SECOND)

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
static void (*_Atomic work)(void);
static _Atomic pid_t owner; /* a child has the handler until it has put it back */
static atomic_int requested;
static _Atomic int64_t requested_at;
static atomic_bool is_working;
static _Atomic uintptr_t in_lua;

static void on_signal(int number, siginfo_t *signal, void *context);

static bool is_caught(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

static bool is_in_lua(const void *signal_context) {
    NativeModule lua;
    return native_module_at(in_lua, &lua) &&
           registers_instruction(signal_context) - lua.start < lua.end - lua.start;
}

/* The program's own handler may pass the signal on to the one that it found, which is this. */
static void on_signal(int number, siginfo_t *signal, void *context) {
    int saved_errno = errno;
    if (!is_caught(number) || is_working)
        return;
    if (owner != getpid())
        signal_die(number);
    if (atomic_compare_exchange_strong(&requested, &(int){0}, number))
        requested_at = clock_monotonic();
    bool is_from_itself = signal && signal->si_code != SI_TIMER && signal->si_pid == getpid();
    bool is_safe =
        is_from_itself || (context && (signal_found_a_wait(context) || is_in_lua(context)));
    void (*last_work)(void) = work;
    if (!is_safe && (!requested_at || clock_monotonic() - requested_at < PATIENCE)) {
        signal_send_later(number, BETWEEN_LOOKS, 0);
    } else if (!atomic_exchange(&is_working, true)) {
        signal_send_later(SIGKILL, is_safe ? LONGEST_WORK : LONGEST_FORCED_WORK, 0);
        if (last_work)
            last_work();
        signal_die(number);
    }
    errno = saved_errno;
}

/* PID 1, as in a container, is not killed by a signal that it has no handler for. */
void fatal_signals_catch(void (*last_work)(void), uintptr_t code_of_lua) {
    in_lua = code_of_lua;
    if (owner != getpid()) {
        requested = 0;
        requested_at = 0;
        owner = getpid();
    }
    work = last_work;
    for (size_t i = 0; i < COUNT_OF(SIGNALS) && !is_working; i++) {
        struct sigaction action;
        sigaction(SIGNALS[i], NULL, &action);
        if (!last_work && action.sa_sigaction == on_signal) {
            (void)signal(SIGNALS[i], SIG_DFL);
        } else if (last_work && action.sa_handler == SIG_DFL && getpid() != 1) {
            action =
                (struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
            sigfillset(&action.sa_mask);
            sigdelset(&action.sa_mask, SIGSEGV);
            sigdelset(&action.sa_mask, SIGBUS);
            sigaction(SIGNALS[i], &action, NULL);
        }
    }
    /* An exit or an exec would cancel the timer that repeats it. */
    if (!last_work && requested)
        signal_die(requested);
}

sigset_t fatal_signals_block(void) {
    sigset_t fatal;
    sigset_t mask;
    sigemptyset(&fatal);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&fatal, SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &fatal, &mask);
    return mask;
}
