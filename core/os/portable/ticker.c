/* All that ticker_on_stop reaches runs while a thread is stopped: no waiting, malloc or stdio. */
#include "core/os/ticker.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/portable/ticker_state.h"
#include "core/os/process_locks.h"

#include <errno.h>
#include <stdlib.h>

/* The "debt" is the CPU time that no tick has been charged with yet. These are its usual and its
 * largest size, in intervals. */
enum { USUAL_DEBT = 2, LARGEST_DEBT = 4 };

/* Over how many ticks an unusual debt is made up. */
enum { SMOOTHING = 8 };

#define LITTLE_DELAY NS_PER_MILLISECOND

static bool try_lock(Ticker *ticker) {
    return !atomic_exchange(&ticker->locked, true);
}

void ticker_lock(Ticker *ticker) {
    while (!try_lock(ticker))
        thread_yield();
}

void ticker_unlock(Ticker *ticker) {
    ticker->locked = false;
}

static int64_t now_on_clock(const Ticker *ticker) {
    return ticker->settings.wall ? clock_monotonic() : stopper_cpu_time(ticker->stopper);
}

static WaitFinding deliver(Ticker *ticker, Tick tick) {
    ticker->charged_until += tick.waited + tick.unseen + tick.weight;
    tick.end = ticker->charged_until;
    bool matters = tick.waited || tick.unseen || tick.weight || tick.resting || !tick.stop_context;
    return matters ? ticker->handler(ticker->context, &tick) : WAIT_UNWATCHED;
}

/* Weighing by the CPU time used would favour code that runs late in a burst between two waits, and
 * a coarse clock would give most ticks nothing. So a tick that finds the thread running stands for
 * its gap, and the difference from the clock is made up gradually. Any tick pays what is beyond
 * the largest debt, which is how time in the kernel is found. */
static int64_t weigh_cpu_time(const Ticker *ticker, int64_t debt, bool is_waiting) {
    int64_t interval = ticker->interval;
    int64_t resolution = cpu_clock_resolution();
    int64_t least = larger(debt - LARGEST_DEBT * interval - resolution, 0);
    if (is_waiting)
        return least;
    int64_t excess = debt + resolution / 2 - USUAL_DEBT * interval;
    int64_t weight = ticker->gap + excess / (SMOOTHING + resolution / interval);
    return larger(smaller(weight, debt + resolution), least);
}

WaitFinding ticker_on_stop(Ticker *ticker, Stop stop) {
    if (!try_lock(ticker))
        return WAIT_NOT_FOUND;
    int64_t debt =
        (ticker->settings.wall ? clock_monotonic() : stop.cpu_time) - ticker->charged_until;
    Tick tick = {stop.context, .resting = stop.ends_ticks, .signal_lost = stop.was_held_off};
    tick.is_late = (stop.follows_loss && !ticker->settings.wall) ||
                   clock_monotonic() - ticker->was_due > larger(ticker->interval, LITTLE_DELAY);
    if (stop.was_held_off)
        tick.unseen = larger(debt, 0);
    else
        tick.weight = ticker->settings.wall ? debt : weigh_cpu_time(ticker, debt, stop.is_waiting);
    /* The worker has visited at every interval, so a longer gap is a wait for a processor. */
    if (ticker->settings.wall && tick.weight > 2 * ticker->interval)
        tick.stood = tick.weight - ticker->interval;
    WaitFinding finding = deliver(ticker, tick);
    ticker_unlock(ticker);
    return finding;
}

void ticker_on_same_wait(Ticker *ticker) {
    if (!try_lock(ticker))
        return;
    deliver(ticker, (Tick){.waited = now_on_clock(ticker) - ticker->charged_until});
    ticker_unlock(ticker);
}

Tick ticker_remainder(const Ticker *ticker) {
    if (ticker->orphan)
        return (Tick){.end = ticker->charged_until};
    int64_t rest = larger(now_on_clock(ticker) - ticker->charged_until, 0);
    Tick tick = {.end = ticker->charged_until + rest,
                 .signal_lost = stopper_is_held_off(ticker->stopper)};
    *(tick.signal_lost ? &tick.unseen : &tick.weight) = rest;
    return tick;
}

void ticker_flush(Ticker *ticker) {
    if (ticker->orphan)
        return;
    Tick remainder = ticker_remainder(ticker);
    deliver(ticker, remainder);
    if (remainder.signal_lost)
        tickers_recover();
}

void ticker_on_thread_end(Ticker *ticker) {
    ticker_lock(ticker);
    deliver(ticker, ticker_remainder(ticker));
    rounds_remove(ticker, false);
    ticker_unlock(ticker);
}

Status ticker_open_gated(TickerSettings settings, const atomic_bool *gate, TickHandler handler,
                         void *context, Ticker **ticker) {
    Ticker *opened = malloc(sizeof *opened);
    if (!opened)
        return ENOMEM;
    *opened = (Ticker){settings,
                       handler,
                       context,
                       thread_self(),
                       .interval = settings.interval,
                       .gate = gate,
                       .cadence.random = hash_word(0, (uint64_t)clock_monotonic())};
    process_lock(LOCK_TICKERS);
    Status status = rounds_add(opened);
    if (!status) {
        opened->charged_until = now_on_clock(opened);
        *ticker = opened;
    }
    process_unlock(LOCK_TICKERS);
    if (status)
        free(opened);
    return status;
}

Status ticker_open(TickerSettings settings, TickHandler handler, void *context, Ticker **ticker) {
    return ticker_open_gated(settings, NULL, handler, context, ticker);
}

void ticker_close(Ticker *ticker) {
    process_lock(LOCK_TICKERS);
    if (!ticker->orphan)
        rounds_remove(ticker, false);
    tickers_end_idle_worker();
    process_unlock(LOCK_TICKERS);
    free(ticker);
}

bool ticker_is_orphan(const Ticker *ticker) {
    return ticker->orphan;
}

bool ticker_is_here(const Ticker *ticker) {
    return !ticker->orphan && ticker->thread == thread_self();
}

void ticker_set_interval(Ticker *ticker, int64_t interval) {
    if (interval < atomic_exchange(&ticker->interval, interval) && !ticker->orphan)
        rounds_hasten();
}

PerfUse ticker_perf_use(const Ticker *ticker) {
    (void)ticker;
    return PERF_UNUSED;
}

/* There is nothing to catch up on, since the worker also visits a thread that waits or is
 * preempted. */
bool ticker_catch_up(Ticker *ticker) {
    (void)ticker;
    return false;
}

void ticker_wait_ended(Ticker *ticker) {
    if (!ticker->orphan)
        stopper_wait_ended(ticker->stopper);
}

bool ticker_note_life(Ticker *ticker) {
    ticker_wait_ended(ticker);
    return false;
}

/* A tick that found a lock held is not repeated here. Its time goes to the next one. */
void tickers_resend(void) {
}
