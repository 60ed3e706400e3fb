/* All that leads to `summon` runs in a signal handler or on another thread: no Lua API.
 *
 * The metronome can arm only the main thread, which is enough for a program that waits in its event
 * loop. One that is busy in a coroutine is found by a slow CPU timer. */
#include "cli/summons.h"

#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/metronome.h"
#include "core/os/process.h"
#include "core/os/ticker.h"
#include "core/runtime/running.h"
#include "core/runtime/safe_point.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define CPU_BETWEEN_LOOKS (20000 * NS_PER_MICROSECOND)

static struct {
    atomic_uintptr_t main; /* of the state; 0 once closed */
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
    if (!(atomic_fetch_or(&summons.reasons, reason) | reason))
        return;
    Runtime *runtime = running_enter(summons.main, &(bool){false});
    if (!runtime)
        return;
    bool here = pthread_equal(summons.thread, pthread_self());
    if (here) {
        Interrupt interrupt = machine_interrupt(signal_context, summons.bounds);
        running_chain(runtime, &interrupt, &summons.chain);
    }
    lua_State *running =
        here && summons.chain.count ? summons.chain.threads[summons.chain.count - 1] : NULL;
    if (running)
        safe_point_demand(runtime, running);
    else if (runtime_state_exists(runtime))
        safe_point_request(runtime, runtime->main);
    runtime_leave(runtime);
}

static void on_beat(void) {
    summon(SUMMONS_DUE, NULL);
}

static bool on_tick(void *context, const Tick *tick) {
    (void)context;
    if (tick->signal_context)
        summon(0, tick->signal_context);
    return false;
}

static void on_signal(int number, siginfo_t *signal, void *context) {
    int saved_errno = errno;
    summon(SUMMONS_DUE, context);
    errno = saved_errno;
    process_pass_signal(&summons.programs_action, number, signal, context);
}

static void on_fork(void) {
    summons.reasons = 0;
    summon(SUMMONS_FORKED, NULL);
}

/* The program may have reset its signals since the start. */
static void revive_ticker(void) {
    if (!summons.ticker)
        return;
    ticker_lock(summons.ticker);
    ticker_flush(summons.ticker);
    ticker_unlock(summons.ticker);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)event;
    unsigned reasons = atomic_exchange(&summons.reasons, 0);
    if (reasons && summons.main == runtime->registered_as) {
        revive_ticker();
        summons.listener(running, reasons);
    }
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
    Status status = ticker_open((TickerSettings){CPU_BETWEEN_LOOKS, .coarse = true}, on_tick, NULL,
                                &summons.ticker);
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
    summons.main = runtime->registered_as;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaddset(&action.sa_mask, SIGINT);
    sigaddset(&action.sa_mask, TICK_SIGNAL);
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
    summons.main = 0;
}
