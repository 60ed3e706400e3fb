/* All that leads to `fire` runs in a signal handler or on another thread: no Lua API.
 *
 * A metronome can arm the hook only on the main Lua thread, which is enough for a program that
 * waits in its event loop. One that is busy in a coroutine is found by a reminder, which is set
 * only while a reason waits for its safe point. */
#include "agent/dump_trigger.h"

#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/metronome.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"
#include "core/os/reminder.h"
#include "core/os/ticker.h"
#include "core/runtime/state/running.h"
#include "core/runtime/state/safe_point.h"

#define BETWEEN_FILE_CHECKS (50 * NS_PER_MILLISECOND)

typedef struct {
    Metronome metronome; /* its period is 0 if it is not wanted */
    ProcessId process;   /* 0 if it is not running */
} Timer;

enum { TIMER_EVERY, TIMER_DURATION, TIMER_FILE, TIMER_COUNT };

static struct {
    atomic_uintptr_t main; /* of the state; 0 once closed */
    TriggerListener listener;
    atomic_uint reasons;
    atomic_uint signals;
    ThreadId thread;
    StackBounds bounds;
    Timer timers[TIMER_COUNT];
    const TriggerFile *file;
    Chain chain;
} trigger;

static void fire(unsigned reason, const void *stop_context) {
    if (!(atomic_fetch_or(&trigger.reasons, reason) | reason))
        return;
    reminder_set();
    Runtime *runtime = running_enter(trigger.main, &(bool){false});
    if (!runtime)
        return;
    bool here = trigger.thread == machine_stopped_thread(stop_context);
    if (here) {
        Interrupt interrupt = machine_interrupt(stop_context, trigger.bounds);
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

static void on_expiry(void) {
    fire(TRIGGER_EXPIRED, NULL);
}

/* The file is polled by name. Watching it would take a descriptor, which the host could close, and
 * a directory that already exists. */
static void check_file(void) {
    if (trigger_file_is_there(trigger.file))
        fire(TRIGGER_FILE, NULL);
}

static void on_reminder(const void *stop_context) {
    if (!trigger.reasons)
        reminder_cancel();
    fire(0, stop_context);
}

static void on_signal(const void *stop_context) {
    trigger.signals++;
    fire(TRIGGER_SIGNAL, stop_context);
}

static void on_fork(void) {
    trigger.reasons = 0;
    trigger.signals = 0;
    fire(TRIGGER_FORKED, NULL);
}

static void at_safe_point(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)event;
    if (trigger.main != runtime->registered_as)
        return;
    /* The reminder is cancelled first. A reason that comes later is then either taken below or sets
     * a new reminder, so none is lost. */
    reminder_cancel();
    unsigned reasons = atomic_exchange(&trigger.reasons, 0);
    if (!reasons)
        return;
    /* The program may have reset its signals since the start. */
    tickers_recover();
    trigger.listener(running, reasons, atomic_exchange(&trigger.signals, 0));
}

static Status start_timer(Timer *timer) {
    Status status = timer->metronome.period ? metronome_start(&timer->metronome) : STATUS_OK;
    timer->process = !status && timer->metronome.period ? process_id() : 0;
    return status;
}

static void stop_timer(Timer *timer) {
    if (timer->process == process_id())
        metronome_stop(&timer->metronome);
    timer->process = 0;
}

Status dump_trigger_start_clocks(void) {
    Status status = start_timer(&trigger.timers[TIMER_EVERY]);
    return status ? status : start_timer(&trigger.timers[TIMER_DURATION]);
}

void dump_trigger_stop_clocks(void) {
    stop_timer(&trigger.timers[TIMER_EVERY]);
    stop_timer(&trigger.timers[TIMER_DURATION]);
    trigger.reasons &= ~(unsigned)(TRIGGER_DUE | TRIGGER_EXPIRED);
}

static void stop_timers(void) {
    dump_trigger_stop_clocks();
    stop_timer(&trigger.timers[TIMER_FILE]);
    reminder_close();
}

Status dump_trigger_reopen(void) {
    stop_timers();
    Status status = reminder_open(on_reminder);
    /* The reminder only makes the safe point come sooner, so it is no failure if the host has
     * blocked its signal. */
    status = status == STATUS_SIGNAL_BLOCKED ? STATUS_OK : status;
    return status ? status : start_timer(&trigger.timers[TIMER_FILE]);
}

Status dump_trigger_open(Runtime *runtime, Triggers triggers, TriggerListener listener) {
    process_after_fork(AFTER_FORK_DUMP_TRIGGER, on_fork);
    trigger.listener = listener;
    trigger.thread = thread_self();
    trigger.bounds = machine_stack();
    trigger.file = triggers.file;
    trigger.timers[TIMER_EVERY].metronome = (Metronome){triggers.period, on_beat};
    trigger.timers[TIMER_DURATION].metronome = (Metronome){triggers.duration, on_expiry};
    trigger.timers[TIMER_FILE].metronome =
        (Metronome){triggers.file ? BETWEEN_FILE_CHECKS : 0, check_file};
    runtime->at_safe_point[MODULE_AUTO] = at_safe_point;
    trigger.main = runtime->registered_as;
    Status status = user_signal_catch(triggers.signal, on_signal);
    return status ? status : dump_trigger_reopen();
}

void dump_trigger_again(void) {
    trigger.reasons |= TRIGGER_AGAIN;
    reminder_set();
}

/* The signal's handler stays, so that a late one does not end the process. */
void dump_trigger_close(void) {
    stop_timers();
    trigger.main = 0;
}
