/* Drives a ticker by the monotonic timer, whose signal can "break" a wait: make a blocking call
 * fail with EINTR. Runs in the signal handler.
 *
 * A loop that retries its wait with the full timeout would never end under a steady timer. So after
 * breaking a wait the timer "rests" (is not armed), and the ticks that fall due meanwhile are
 * charged to the wait. The rest ends once the thread is seen to run: by ticker_wait_ended, a perf
 * event with a tiny period, or failing both a kernel tick. The schedule then goes on as if it had
 * never stopped, so a short burst between two waits has a fair chance of a sample. */
#include "core/base/units.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/ticker_state.h"
#include "core/os/ticker.h"

/* A wait that ends this soon after we broke it was not retried in C. */
#define PROMPT_RETURN (200 * NS_PER_MICROSECOND)

/* A short wait often ends so by chance. Only a run of them shows a host that retries. */
enum { MOST_PROMPT_RETURNS = 8 };

#define SHORTEST_DELAY (10 * NS_PER_MICROSECOND)
#define LONGEST_DELAY (3600 * NS_PER_SECOND)
#define WAKING_PERIOD (25 * NS_PER_MICROSECOND)
#define LONGEST_POLLING (100 * NS_PER_MILLISECOND)

/* A signal that is later than this has more likely been lost. */
#define LONGEST_PREEMPTION (50 * NS_PER_MILLISECOND)

static void arm_wall_timer(Ticker *ticker, int64_t delay) {
    delay = larger(larger(delay, SHORTEST_DELAY), ticker_least_gap(ticker));
    ticker->monotonic.fires_at = clock_monotonic() + delay;
    timer_arm(&ticker->wall_timer, delay);
}

static void arm(Ticker *ticker) {
    MonotonicDriver *driver = &ticker->monotonic;
    driver->resting = false;
    driver->retry_delay = 0;
    driver->wait_began = 0;
    arm_wall_timer(ticker, ticker->due - ticker_now(ticker));
}

static int64_t next_gap(Ticker *ticker) {
    return cadence_next(&ticker->cadence, ticker->settings.interval);
}

static bool is_resting(const Ticker *ticker) {
    return ticker->monotonic.resting && !ticker->stopped && !ticker->orphan;
}

/* Moves the schedule on, and returns the time that the ticks on the way stand for. */
static int64_t pass_due_ticks(Ticker *ticker) {
    int64_t now = ticker_now(ticker);
    int64_t interval = ticker->settings.interval;
    int64_t last = ticker->charged_until;
    ticker->due += larger((now - ticker->due) / interval - 2, 0) * interval;
    for (; ticker->due <= now; ticker->due += next_gap(ticker))
        last = ticker->due;
    return last - ticker->charged_until;
}

bool ticker_catch_up(Ticker *ticker) {
    bool resting = is_resting(ticker);
    bool may_be_preempted = !resting && !ticker->stopped && !ticker->orphan &&
                            clock_monotonic() - ticker->monotonic.fires_at < LONGEST_PREEMPTION;
    int64_t time = resting || may_be_preempted ? pass_due_ticks(ticker) : 0;
    if (time <= 0)
        return false;
    ticker_deliver(ticker, resting ? (Tick){.waited = time} : (Tick){.weight = time});
    return may_be_preempted;
}

static bool has_just_broken_a_wait(const Ticker *ticker) {
    return clock_monotonic() - ticker->monotonic.fires_at < PROMPT_RETURN;
}

void ticker_wait_ended(Ticker *ticker) {
    MonotonicDriver *driver = &ticker->monotonic;
    if (!is_resting(ticker))
        return;
    driver->prompt_returns = has_just_broken_a_wait(ticker) ? driver->prompt_returns + 1 : 0;
    ticker_catch_up(ticker);
    if (driver->prompt_returns <= MOST_PROMPT_RETURNS) {
        arm(ticker);
        return;
    }
    /* A host that retries with the whole timeout ends only if we wait longer each time. */
    driver->resting = false;
    driver->retry_delay =
        smaller(2 * larger(driver->retry_delay, ticker->settings.interval), LONGEST_DELAY);
    arm_wall_timer(ticker, driver->retry_delay);
}

/* A thread that has slept since its wait was broken, and runs now, has seen a wait to its end. */
bool ticker_note_life(Ticker *ticker) {
    MonotonicDriver *driver = &ticker->monotonic;
    ticker_wait_ended(ticker);
    if (!driver->retry_delay || ticker->stopped || ticker->orphan)
        return false;
    int64_t elapsed = clock_monotonic() - driver->rest_began;
    if (elapsed < PROMPT_RETURN)
        return true;
    if (elapsed - (ticker_cpu_time(ticker) - driver->cpu_at_wait) > PROMPT_RETURN / 2) {
        driver->resting = true;
        ticker_catch_up(ticker);
        arm(ticker);
    }
    return false;
}

/* Whether to keep ticking through a wait, which is the only accurate way if nothing will report its
 * end. That stalls a host that retries with the full timeout, so it is done ever more rarely after
 * each long wait. */
static bool may_poll(Ticker *ticker, int64_t now, bool is_new_wait) {
    MonotonicDriver *driver = &ticker->monotonic;
    if (!ticker->settings.monotonic || ticker->perf.open)
        return false;
    if (driver->waits_until_polling) {
        driver->waits_until_polling -= is_new_wait;
        return false;
    }
    if (now - driver->wait_began < LONGEST_POLLING)
        return true;
    driver->polling_failures += driver->polling_failures < 15;
    driver->waits_until_polling = (uint64_t)1 << 4 * driver->polling_failures;
    return false;
}

static void listen_for_life(Ticker *ticker) {
    if (ticker->perf.open)
        perf_arm(&ticker->perf, WAKING_PERIOD, !atomic_exchange(&ticker->perf_armed, true));
}

static void rest(Ticker *ticker) {
    ticker->monotonic.resting = true;
    ticker->monotonic.stirred = false;
    timer_arm(&ticker->cpu_timer, ticker->settings.interval);
    ticker->monotonic.fires_at = ticker->monotonic.rest_began = clock_monotonic();
    listen_for_life(ticker);
}

/* The first perf signal of a rest may come while the thread is only retrying its wait, so an early
 * one does not end the rest. */
static void on_perf(Ticker *ticker) {
    if (is_resting(ticker) && !ticker->monotonic.stirred && has_just_broken_a_wait(ticker)) {
        ticker->monotonic.stirred = true;
        listen_for_life(ticker);
    } else {
        ticker_wait_ended(ticker);
    }
}

/* The cpu clock stands still while the thread sleeps, so then its tick is not yet due. */
static Tick weigh(Ticker *ticker, Tick tick, int64_t cpu) {
    const MonotonicDriver *driver = &ticker->monotonic;
    int64_t now = ticker->settings.wall ? clock_monotonic() : cpu;
    if (!ticker->settings.wall && now + SHORTEST_DELAY < ticker->due)
        return tick;
    tick.weight = larger(now - ticker->charged_until, 0);
    if (ticker->settings.wall && driver->wait_began && !tick.resting &&
        (driver->resting || driver->retry_delay)) {
        tick.waited = larger(tick.weight - (cpu - driver->cpu_at_wait), 0);
        tick.weight -= tick.waited;
    }
    ticker->due = now + next_gap(ticker);
    return tick;
}

static void on_timer(Ticker *ticker, TickSource source, const void *stop_context) {
    MonotonicDriver *driver = &ticker->monotonic;
    int64_t now = clock_monotonic();
    SyscallState call = registers_syscall_state(stop_context);
    Tick tick = {stop_context, .at_kernel_tick = source == SOURCE_CPU_TIMER,
                 .resting = call == SYSCALL_BROKEN ||
                            (call == SYSCALL_RESTARTING && !ticker->settings.wall)};
    if (source == SOURCE_WALL_TIMER && call == SYSCALL_NONE)
        ticker_note_latency(ticker, now - driver->fires_at);
    bool needs_cpu = !ticker->settings.wall || tick.resting || driver->wait_began;
    int64_t cpu = needs_cpu ? ticker_cpu_time(ticker) : 0;
    tick = weigh(ticker, tick, cpu);
    if (source == SOURCE_WALL_TIMER && ticker->settings.wall)
        tick.stood = larger(smaller(now - driver->fires_at, tick.weight), 0);
    bool will_hear = (tick.weight || tick.waited || tick.resting) &&
                     ticker_deliver(ticker, tick) == WAIT_WATCHED;
    if (!tick.resting) {
        arm(ticker);
        return;
    }
    bool is_new_wait = !driver->wait_began || cpu - driver->cpu_at_wait > PROMPT_RETURN;
    driver->wait_began = is_new_wait ? now : driver->wait_began;
    driver->cpu_at_wait = cpu;
    if (!will_hear && call == SYSCALL_BROKEN && may_poll(ticker, now, is_new_wait))
        arm_wall_timer(ticker, ticker->due - ticker_now(ticker));
    else
        rest(ticker);
}

static void on_signal(Ticker *ticker, TickSource source, const void *stop_context) {
    const MonotonicDriver *driver = &ticker->monotonic;
    if (source == SOURCE_PERF || source == SOURCE_PERF_LAST)
        on_perf(ticker);
    else if (source == SOURCE_WALL_TIMER || driver->resting || driver->retry_delay)
        on_timer(ticker, source, stop_context);
}

const TickerDriver MONOTONIC_DRIVER = {arm, on_signal};
