/* Drives a ticker by CPU time, and never interrupts a system call. Runs in the signal handler.
 *
 * A CPU timer works everywhere, but fires only at kernel ticks. A perf event fires at any moment,
 * but a period that ends in the kernel gives no signal. With both, perf ticks stand for user time,
 * and missed periods wait for a kernel tick that finds the thread in the kernel. */
#include "core/base/units.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/ticker_state.h"

#include <stdlib.h>

/* Changing the perf event's period is costly, so a short period is kept for a "run" of up to this
 * many ticks. */
enum { LONGEST_RUN = 8 };
#define RUN_TIME (8 * NS_PER_MILLISECOND)

#define SHORTEST_PERIOD (20 * NS_PER_MICROSECOND)

/* To "hunt" is to fire the CPU timer at every kernel tick, to catch the thread in the kernel. That
 * is costly, so a hunt is brief after a missed perf period, which a mere interrupt can cause, and
 * long once the thread has been found in the kernel. */
#define BRIEF_HUNT (20 * NS_PER_MILLISECOND)
#define LONG_HUNT (250 * NS_PER_MILLISECOND)

/* How much missed time may wait for its kernel tick, in kernel ticks. */
enum { LONGEST_BACKLOG = 10 };

static int64_t least_period(const Ticker *ticker) {
    return larger(ticker->cost + ticker_least_gap(ticker), SHORTEST_PERIOD);
}

static int64_t run_length(const Ticker *ticker) {
    return larger(smaller(RUN_TIME / ticker->settings.interval, LONGEST_RUN), 1);
}

/* While perf ticks keep coming, each run postpones the CPU timer, so it does not fire. Without
 * perf, the timer is set half a kernel tick early, since on average it fires that late. */
static void arm_cpu_timer(Ticker *ticker, int64_t now) {
    int64_t interval = ticker->settings.interval;
    int64_t delay = 0;
    if (ticker->perf.open && now >= ticker->cpu.hunting_until)
        delay = (run_length(ticker) + 1) * ticker->cpu.period;
    else if (!ticker->perf.open && interval > ticker->kernel_tick)
        delay = ticker->due - now - ticker->kernel_tick / 2;
    timer_arm(&ticker->cpu_timer, larger(delay, ticker_least_gap(ticker)));
}

/* Arms the event for `run` ticks plus a spare, since one that runs out is costly to restart. */
static void arm_perf(Ticker *ticker, int64_t now, int64_t period, int64_t run) {
    CpuDriver *cpu = &ticker->cpu;
    int64_t signals_left = atomic_exchange(&ticker->perf_armed, true) ? cpu->signals_left : 0;
    cpu->period = larger(period, least_period(ticker));
    cpu->last_perf_tick = now;
    cpu->run_begins = true;
    cpu->signals_left = larger(run + 1, signals_left);
    perf_arm(&ticker->perf, cpu->period, (int)(cpu->signals_left - signals_left));
}

static void arm(Ticker *ticker) {
    int64_t now = ticker_now(ticker);
    if (ticker->perf.open)
        arm_perf(ticker, now, ticker->due > now ? ticker->due - now : ticker->settings.interval, 1);
    arm_cpu_timer(ticker, now);
}

/* Starts or extends a hunt for time in the kernel. Returns whether it started one. */
static bool hunt(Ticker *ticker, int64_t now, int64_t duration) {
    bool is_new = now >= ticker->cpu.hunting_until;
    ticker->cpu.hunting_until = larger(ticker->cpu.hunting_until, now + duration);
    if (is_new)
        ticker->cpu.user_time = clock_read(THREAD_USER_TICKS_CLOCK);
    return is_new;
}

/* One slow tick lengthens the period, which must not last for the rest of its run. */
static bool is_period_too_long(const Ticker *ticker) {
    return ticker->cpu.period > 2 * larger(ticker->settings.interval, least_period(ticker));
}

static void on_perf(Ticker *ticker, const void *stop_context, int64_t now) {
    CpuDriver *cpu = &ticker->cpu;
    int64_t interval = ticker->settings.interval;
    int64_t gap = larger(now - cpu->last_perf_tick, 0);
    int64_t expected = cpu->period + (cpu->run_begins ? ticker->cost : 0);
    bool missed_a_period = gap > expected + cpu->period / 2;
    if (cpu->run_begins)
        ticker_note_latency(ticker, gap - expected + 2 * ticker->latency);
    cpu->run_begins = false;
    cpu->last_perf_tick = now;
    ticker_deliver(ticker, (Tick){stop_context, .weight = missed_a_period ? expected : gap});
    bool timer_changes = (missed_a_period || now - ticker->charged_until > ticker->kernel_tick) &&
                         hunt(ticker, now, BRIEF_HUNT);
    if (--cpu->signals_left <= 1 || !ticker->perf_armed || is_period_too_long(ticker)) {
        int64_t run = run_length(ticker);
        int64_t deviation = cadence_next(&ticker->cadence, interval) - interval;
        arm_perf(ticker, now, interval + deviation / run, run);
        timer_changes |= now >= cpu->hunting_until || !ticker->perf.open;
    } else if (cpu->period < least_period(ticker)) {
        arm_perf(ticker, now, cpu->period, 0);
    }
    if (timer_changes)
        arm_cpu_timer(ticker, now);
}

static void on_timer_beside_perf(Ticker *ticker, const void *stop_context, int64_t now) {
    CpuDriver *cpu = &ticker->cpu;
    bool was_hunting = now < cpu->hunting_until;
    int64_t user_time = clock_read(THREAD_USER_TICKS_CLOCK);
    bool in_kernel = (was_hunting && user_time == cpu->user_time) ||
                     registers_syscall_state(stop_context) != SYSCALL_NONE;
    cpu->user_time = user_time;
    /* Leave out the current perf period, which the next perf tick will account for. */
    int64_t backlog =
        now - ticker->charged_until - larger(now - cpu->last_perf_tick, 0) % cpu->period;
    /* The event may have been closed, or its last signal merged with another one. */
    bool perf_has_stopped =
        now - cpu->last_perf_tick > cpu->period && !perf_is_counting(&ticker->perf);
    if (backlog >= cpu->period / 2 && (in_kernel || perf_has_stopped)) {
        ticker_deliver(ticker, (Tick){stop_context, .weight = backlog, .at_kernel_tick = true});
        hunt(ticker, now, LONG_HUNT);
    } else if (backlog > LONGEST_BACKLOG * ticker->kernel_tick + 4 * cpu->period) {
        ticker_deliver(ticker, (Tick){stop_context, .unseen = backlog});
    }
    if (now - ticker->charged_until > cpu->period + ticker->kernel_tick)
        hunt(ticker, now, BRIEF_HUNT);
    if (perf_has_stopped) {
        ticker->perf_armed = false;
        arm_perf(ticker, now, cpu->period, 1);
    }
}

/* The weight of a CPU timer tick, without perf. Weighing by the CPU time used would favour code
 * that runs late in a burst between two sleeps. So the weight is the time of the kernel ticks that
 * found the thread running, and the difference from the real CPU time is made up gradually. */
static int64_t weigh_alone(Ticker *ticker, int64_t now) {
    int64_t ticked_time = clock_read(THREAD_TICKS_CLOCK);
    int64_t nominal = ticked_time - ticker->cpu.ticked_time;
    int64_t owed = larger(now - ticker->charged_until, 0);
    ticker->cpu.ticked_time = ticked_time;
    return smaller(owed, nominal + larger(owed - nominal - 2 * ticker->kernel_tick, 0) / 2);
}

static void on_timer_alone(Ticker *ticker, const void *stop_context, int64_t now) {
    int64_t interval = ticker->settings.interval;
    ticker_deliver(
        ticker, (Tick){stop_context, .weight = weigh_alone(ticker, now), .at_kernel_tick = true});
    ticker->due = now + cadence_next(&ticker->cadence, interval);
}

/* Reading the CPU clock is a system call. It is skipped if one period of wall time has passed since
 * the last tick, as the thread has then run throughout. A run's last tick reads it, to correct
 * drift. */
static int64_t time_of_perf_tick(Ticker *ticker) {
    CpuDriver *cpu = &ticker->cpu;
    int64_t elapsed = -cpu->last_perf_tick_by_wall;
    cpu->last_perf_tick_by_wall = clock_monotonic();
    elapsed += cpu->last_perf_tick_by_wall;
    bool is_known = !cpu->run_begins && cpu->signals_left > 2 &&
                    llabs(elapsed - cpu->period) < cpu->period / 16;
    return is_known ? cpu->last_perf_tick + cpu->period : ticker_now(ticker);
}

static void on_signal(Ticker *ticker, TickSource source, const void *stop_context) {
    if (source != SOURCE_CPU_TIMER) {
        if (ticker->perf.open)
            on_perf(ticker, stop_context, time_of_perf_tick(ticker));
        return;
    }
    int64_t now = ticker_now(ticker);
    (ticker->perf.open ? on_timer_beside_perf : on_timer_alone)(ticker, stop_context, now);
    arm_cpu_timer(ticker, now);
}

const TickerDriver CPU_DRIVER = {arm, on_signal};
