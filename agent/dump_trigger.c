/* All that leads to `fire` runs in a signal handler or on another thread: no Lua API.
 *
 * The metronome can arm the hook only on the main Lua thread, which is enough for a program that
 * waits in its event loop. One that is busy in a coroutine is found by a slow CPU timer. */
#include "agent/dump_trigger.h"

#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/metronome.h"
#include "core/os/process_locks.h"
#include "core/os/signal_chain.h"
#include "core/os/ticker.h"
#include "core/runtime/state/running.h"
#include "core/runtime/state/safe_point.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define CPU_BETWEEN_LOOKS (20000 * NS_PER_MICROSECOND)

static struct {
    atomic_uintptr_t main; /* of the state; 0 once closed */
    TriggerListener listener;
    atomic_uint reasons;
    pthread_t thread;
    StackBounds bounds;
    Ticker *ticker;
    Metronome metronome;
    pid_t metronome_process; /* 0 if it is not running */
    Chain chain;
    SignalChain signal; /* its number may be 0 */
} trigger;

static void fire(unsigned reason, const void *signal_context) {
    if (!(atomic_fetch_or(&trigger.reasons, reason) | reason))
        return;
    Runtime *runtime = running_enter(trigger.main, &(bool){false});
    if (!runtime)
        return;
    bool here = pthread_equal(trigger.thread, pthread_self());
    if (here) {
        Interrupt interrupt = machine_interrupt(signal_context, trigger.bounds);
        running_chain(runtime, &interrupt, &trigger.chain);
    }
    lua_State *running =
        here && trigger.chain.count ? trigger.chain.threads[trigger.chain.count - 1] : NULL;
    if (running)
        safe_point_demand(runtime, running);
    else if (runtime_state_exists(runtime))
        safe_point_request(runtime, runtime->main);
    runtime_leave(runtime);
}

static void on_beat(void) {
    fire(TRIGGER_DUE, NULL);
}

static bool on_tick(void *context, const Tick *tick) {
    (void)context;
    if (tick->signal_context)
        fire(0, tick->signal_context);
    return false;
}

static void on_signal(int number, siginfo_t *signal, void *context) {
    (void)number;
    int saved_errno = errno;
    fire(TRIGGER_DUE, context);
    errno = saved_errno;
    signal_chain_pass_on(&trigger.signal, signal, context);
}

static void on_fork(void) {
    trigger.reasons = 0;
    fire(TRIGGER_FORKED, NULL);
}

/* The program may have reset its signals since the start. */
static void revive_ticker(void) {
    if (!trigger.ticker)
        return;
    ticker_lock(trigger.ticker);
    ticker_flush(trigger.ticker);
    ticker_unlock(trigger.ticker);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)event;
    unsigned reasons = atomic_exchange(&trigger.reasons, 0);
    if (reasons && trigger.main == runtime->registered_as) {
        revive_ticker();
        trigger.listener(running, reasons);
    }
}

static void stop_timers(void) {
    if (trigger.metronome_process == getpid())
        metronome_stop(&trigger.metronome);
    if (trigger.ticker)
        ticker_close(trigger.ticker);
    trigger.metronome_process = 0;
    trigger.ticker = NULL;
}

Status dump_trigger_reopen(void) {
    stop_timers();
    Status status = ticker_open((TickerSettings){CPU_BETWEEN_LOOKS, .coarse = true}, on_tick, NULL,
                                &trigger.ticker);
    if (!status && trigger.metronome.period)
        status = metronome_start(&trigger.metronome);
    trigger.metronome_process = !status && trigger.metronome.period ? getpid() : 0;
    return status;
}

Status dump_trigger_open(Runtime *runtime, int64_t period, int signal, TriggerListener listener) {
    process_after_fork(AFTER_FORK_DUMP_TRIGGER, on_fork);
    trigger.listener = listener;
    trigger.thread = pthread_self();
    trigger.bounds = machine_stack();
    trigger.metronome = (Metronome){period, on_beat};
    runtime->at_safe_point[MODULE_AUTO] = at_safe_point;
    trigger.main = runtime->registered_as;
    trigger.signal.number = signal;
    trigger.signal.ours = on_signal;
    Status status = signal ? signal_chain_install(&trigger.signal, NULL) : STATUS_OK;
    return status ? status : dump_trigger_reopen();
}

bool dump_trigger_lost_signal(void) {
    return trigger.signal.number && signal_chain_owner(&trigger.signal) != SIGNAL_OURS;
}

void dump_trigger_again(void) {
    trigger.reasons |= TRIGGER_AGAIN;
}

/* The signal's handler stays, so that a late one does not end the process. */
void dump_trigger_close(void) {
    stop_timers();
    trigger.main = 0;
}
