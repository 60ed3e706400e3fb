/* All that on_signal reaches runs in the signal handler: no waiting, malloc or stdio. */
#include "core/os/ticker.h"

#include "core/base/units.h"
#include "core/os/linux/system_calls.h"
#include "core/os/linux/ticker_state.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define TIME_TO_GET_GOING (200 * NS_PER_MICROSECOND)

static bool timer_is_armed(const Timer *timer) {
    struct itimerspec setting;
    return timer->created && timer_gettime(timer->id, &setting) == 0 &&
           (setting.it_value.tv_sec || setting.it_value.tv_nsec);
}

/* A signal that the host had blocked arrives where it is unblocked, which says nothing about where
 * the time went. So that time is reported as unseen. */
static void on_held_signal(Ticker *ticker, const void *stop_context) {
    int64_t held = larger(ticker_now(ticker) - ticker->charged_until, 0);
    ticker_deliver(ticker, (Tick){stop_context, .unseen = held, .signal_lost = true});
    ticker->due = ticker->charged_until + cadence_next(&ticker->cadence, ticker->settings.interval);
    ticker->stopped = signal_stays_blocked(stop_context);
    if (!ticker->stopped)
        ticker->driver->arm(ticker);
}

static bool try_lock(Ticker *ticker) {
    return !atomic_exchange(&ticker->locked, true);
}

static void on_signal(SignalSlot *slot, TickSource source, const void *stop_context) {
    Ticker *ticker = (Ticker *)slot;
    if (source == SOURCE_PERF_LAST)
        ticker->perf_armed = false;
    if (!try_lock(ticker)) {
        ticker->missed = true;
        if (try_lock(ticker))
            ticker_unlock(ticker);
        return;
    }
    if (source == SOURCE_RESENT)
        ticker->handler(ticker->context, &(Tick){stop_context, ticker->charged_until});
    else if (signal_was_held(stop_context))
        on_held_signal(ticker, stop_context);
    else if (!ticker->stopped)
        ticker->driver->on_signal(ticker, source, stop_context);
    ticker->locked = false;
}

void ticker_lock(Ticker *ticker) {
    while (!try_lock(ticker))
        sched_yield();
}

void ticker_unlock(Ticker *ticker) {
    do {
        if (atomic_exchange(&ticker->missed, false) && !ticker->orphan && !ticker->stopped)
            ticker->driver->arm(ticker);
        ticker->locked = false;
    } while (ticker->missed && try_lock(ticker));
}

/* A timer that is overdue but still armed is only waiting for a kernel tick to find the thread. */
static bool no_tick_will_come(const Ticker *ticker) {
    return (!timer_is_armed(&ticker->cpu_timer) && !timer_is_armed(&ticker->wall_timer)) ||
           signal_was_reset();
}

Tick ticker_remainder(const Ticker *ticker) {
    enum { KERNEL_TICKS_OF_GRACE = 4 };
    if (ticker->orphan)
        return (Tick){.end = ticker->charged_until};
    int64_t rest = larger(ticker_now(ticker) - ticker->charged_until, 0);
    Tick tick = {.end = ticker->charged_until + rest};
    if (ticker->settings.wall && ticker->monotonic.wait_began && !ticker->stopped)
        tick.waited = larger(rest - (ticker_cpu_time(ticker) - ticker->monotonic.cpu_at_wait), 0);
    rest -= tick.waited;
    bool overdue = ticker->stopped || rest > 2 * (ticker->settings.interval + ticker->cost) +
                                                 KERNEL_TICKS_OF_GRACE * ticker->kernel_tick;
    *(overdue ? &tick.unseen : &tick.weight) = rest;
    tick.signal_lost = ticker->stopped || (overdue && no_tick_will_come(ticker));
    return tick;
}

static void open_perf(Ticker *ticker) {
    ticker->perf = perf_open(ticker->settings.interval, TICK_SIGNAL);
    ticker->perf_armed = false;
    if (ticker->perf.open)
        ticker->slot.descriptor = ticker->perf.descriptor;
}

/* The first tick comes anywhere in the first interval, as if the ticker had always run. */
static void begin(Ticker *ticker) {
    ticker->cadence.drift = 0;
    ticker->due =
        ticker_now(ticker) +
        larger(cadence_draw(&ticker->cadence, ticker->settings.interval), TIME_TO_GET_GOING);
    ticker->driver->arm(ticker);
}

void ticker_flush(Ticker *ticker) {
    if (ticker->orphan)
        return;
    Tick remainder = ticker_remainder(ticker);
    ticker->stopped = remainder.signal_lost;
    ticker->charged_until = remainder.end;
    ticker->cpu.last_perf_tick = remainder.end;
    ticker->cpu.last_perf_tick_by_wall = 0;
    if (ticker->monotonic.wait_began)
        ticker->monotonic.cpu_at_wait = ticker_cpu_time(ticker);
    ticker->handler(ticker->context, &remainder);
    bool perf_lost = ticker_perf_use(ticker) == PERF_CLOSED_BY_HOST;
    if (!(ticker->stopped || perf_lost) || !ticker_is_here(ticker) || !signal_restore())
        return;
    perf_close(&ticker->perf, true);
    if (ticker->wants_perf)
        open_perf(ticker);
    ticker->stopped = false;
    begin(ticker);
}

void ticker_set_interval(Ticker *ticker, int64_t interval) {
    bool sooner = interval < ticker->settings.interval;
    ticker->settings.interval = interval;
    if (sooner && !ticker->orphan && !ticker->stopped)
        begin(ticker);
}

static void delete_timers(Ticker *ticker, bool forked) {
    perf_close(&ticker->perf, !forked);
    if (ticker->cpu_timer.created && !forked)
        timer_delete(ticker->cpu_timer.id);
    if (ticker->wall_timer.created && !forked)
        timer_delete(ticker->wall_timer.id);
    ticker->cpu_timer.created = false;
    ticker->wall_timer.created = false;
    ticker->wants_perf = false;
    ticker->orphan = true;
}

static void on_thread_gone(SignalSlot *slot, bool forked) {
    Ticker *ticker = (Ticker *)slot;
    if (!forked) {
        ticker_lock(ticker);
        Tick remainder = ticker_remainder(ticker);
        ticker->handler(ticker->context, &remainder);
    }
    delete_timers(ticker, forked);
    ticker->locked = false;
}

static Status create_timer(Ticker *ticker, Timer *timer, clockid_t clock, TickSource source) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TICK_SIGNAL,
                             .sigev_value = signal_slot_address(&ticker->slot, source)};
    event.sigev_notify_thread_id = kernel_thread_id();
    timer->created = timer_create(clock, &event, &timer->id) == 0;
    return timer->created ? STATUS_OK : errno;
}

static Status start(Ticker *ticker) {
    Status status = pthread_getcpuclockid(ticker->thread, &ticker->cpu_clock);
    if (!status)
        status = signal_slot_open(&ticker->slot);
    if (!status)
        status = create_timer(ticker, &ticker->cpu_timer, THREAD_TICKS_CLOCK, SOURCE_CPU_TIMER);
    if (!status && ticker->driver == &MONOTONIC_DRIVER)
        status = create_timer(ticker, &ticker->wall_timer, CLOCK_MONOTONIC, SOURCE_WALL_TIMER);
    if (status)
        return status;
    open_perf(ticker);
    ticker->wants_perf = ticker->perf.open;
    ticker->charged_until = ticker_now(ticker);
    ticker->cpu.ticked_time = clock_read(THREAD_TICKS_CLOCK);
    ticker->missed = false;
    begin(ticker);
    return STATUS_OK;
}

Status ticker_open(TickerSettings settings, TickHandler handler, void *context, Ticker **ticker) {
    Ticker *opened = malloc(sizeof *opened);
    if (!opened)
        return ENOMEM;
    *opened =
        (Ticker){.slot = {on_signal, on_thread_gone, -1, settings.wall || settings.monotonic},
                 .settings = settings,
                 .driver = settings.wall || settings.monotonic ? &MONOTONIC_DRIVER : &CPU_DRIVER,
                 .handler = handler,
                 .context = context,
                 .thread = pthread_self(),
                 .kernel_tick = clock_kernel_tick(),
                 .locked = true,
                 .cadence.random = hash_word(0, (uint64_t)clock_monotonic())};
    Status status = start(opened);
    if (status)
        ticker_close(opened);
    else
        ticker_unlock(*ticker = opened);
    return status;
}

/* The timers are deleted before the slot is closed, so that their last signals are not passed on to
 * the host. */
void ticker_close(Ticker *ticker) {
    if (ticker->cpu_timer.created && ticker_is_here(ticker)) {
        ticker->locked = true;
        delete_timers(ticker, false);
    }
    signal_slot_close(&ticker->slot);
    delete_timers(ticker, false);
    free(ticker);
}

bool ticker_is_orphan(const Ticker *ticker) {
    return ticker->orphan;
}

bool ticker_is_here(const Ticker *ticker) {
    return !ticker->orphan && pthread_equal(ticker->thread, pthread_self());
}

PerfUse ticker_perf_use(const Ticker *ticker) {
    if (!ticker->wants_perf)
        return PERF_UNUSED;
    return ticker->perf.open ? PERF_USED : PERF_CLOSED_BY_HOST;
}

bool tickers_can_tell_waits(void) {
    return true;
}
