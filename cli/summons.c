/* All that leads to `summon` runs in a signal handler or on another thread: no Lua API.
 *
 * The metronome can arm only the main thread, which is enough for a program that waits in its event
 * loop. One that is busy in a coroutine is found by a slow CPU timer. */
#include "cli/summons.h"

#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/metronome.h"
#include "core/os/ticker.h"
#include "core/runtime/safe_point.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define CPU_BETWEEN_LOOKS (20000 * NS_PER_MICROSECOND)

static struct {
    _Atomic(Runtime *) runtime;
    SummonsListener listener;
    atomic_uint reasons;
    pthread_t thread;
    StackBounds bounds;
    Ticker *ticker;
    Metronome metronome;
    pid_t metronome_process; /* 0 if it is not running */
    Chain chain;
    int signal;
    struct sigaction programs_action;
} summons;

static void summon(unsigned reason, const void *signal_context) {
    Runtime *runtime = summons.runtime;
    if (!(atomic_fetch_or(&summons.reasons, reason) | reason) || !runtime ||
        !runtime_try_enter(runtime))
        return;
    bool here = pthread_equal(summons.thread, pthread_self());
    if (here) {
        Interrupt interrupt = machine_interrupt(signal_context, summons.bounds);
        vm_find_chain(runtime->main, &interrupt, &summons.chain);
    }
    lua_State *running =
        here && summons.chain.count ? summons.chain.threads[summons.chain.count - 1] : NULL;
    if (running)
        safe_point_demand(runtime, running);
    else
        safe_point_request(runtime, runtime->main);
    runtime_leave(runtime);
}

static void on_beat(void) {
    summon(SUMMONS_DUE, NULL);
}

static void on_tick(void *context, const Tick *tick) {
    (void)context;
    summon(0, tick->signal_context);
}

static void on_signal(int number, siginfo_t *signal, void *context) {
    int saved_errno = errno;
    summon(SUMMONS_DUE, context);
    errno = saved_errno;
    const struct sigaction *theirs = &summons.programs_action;
    if (theirs->sa_handler == SIG_DFL || theirs->sa_handler == SIG_IGN)
        return;
    if (theirs->sa_flags & SA_SIGINFO)
        theirs->sa_sigaction(number, signal, context);
    else
        theirs->sa_handler(number);
}

static void on_fork(void) {
    summons.reasons = 0;
    summon(SUMMONS_FORKED, NULL);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)runtime, (void)event;
    unsigned reasons = atomic_exchange(&summons.reasons, 0);
    if (reasons && summons.runtime)
        summons.listener(running, reasons);
}

static void stop_timers(void) {
    if (summons.metronome_process == getpid())
        metronome_stop(&summons.metronome);
    if (summons.ticker)
        ticker_close(summons.ticker);
    summons.metronome_process = 0;
    summons.ticker = NULL;
}

Status summons_reopen(void) {
    stop_timers();
    Status status = ticker_open(TICKER_CPU, CPU_BETWEEN_LOOKS, on_tick, NULL, &summons.ticker);
    if (!status && summons.metronome.period)
        status = metronome_start(&summons.metronome);
    summons.metronome_process = !status && summons.metronome.period ? getpid() : 0;
    return status;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, on_fork);
}

Status summons_open(Runtime *runtime, int64_t period, int signal, SummonsListener listener) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    summons.listener = listener;
    summons.thread = pthread_self();
    summons.bounds = machine_stack();
    summons.metronome = (Metronome){period, on_beat};
    runtime->at_safe_point[MODULE_AUTO] = at_safe_point;
    summons.runtime = runtime;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaddset(&action.sa_mask, SIGINT);
    summons.signal = signal;
    if (summons_lost_signal() && sigaction(signal, &action, &summons.programs_action) != 0)
        return errno;
    return summons_reopen();
}

bool summons_lost_signal(void) {
    struct sigaction action;
    return summons.signal && sigaction(summons.signal, NULL, &action) == 0 &&
           action.sa_sigaction != on_signal;
}

void summons_again(void) {
    summons.reasons |= SUMMONS_AGAIN;
}

/* The signal's handler stays, so that a late one does not end the process. */
void summons_close(void) {
    stop_timers();
    Runtime *runtime = atomic_exchange(&summons.runtime, NULL);
    if (runtime) {
        runtime_enter(runtime);
        runtime_leave(runtime);
    }
}
