/* Drives a ticker by CPU time, and never interrupts a system call. Runs in the signal handler.
 *
 * A CPU timer works everywhere, but fires only at kernel ticks. A perf event fires at any moment,
 * but a period that ends in the kernel gives no signal. With both, perf ticks stand for user time,
 * and missed periods wait for a kernel tick that finds the thread in the kernel. */
#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/ticker_state.h"

/* Changing the period is costly, so short ones come in runs of up to so many. */
enum { LONGEST_RUN = 8 };
#define RUN_TIME (8000 * NS_PER_MICROSECOND)

#define SHORTEST_PERIOD (20 * NS_PER_MICROSECOND)
#define HUNTING_TIME (250000 * NS_PER_MICROSECOND)

/* How much missed time may wait for its kernel tick, in kernel ticks. */
enum { LONGEST_BACKLOG = 10 };

static int64_t least_period(const Ticker *ticker) {
    return larger(ticker->cost + ticker_least_gap(ticker), SHORTEST_PERIOD);
}

static int64_t run_length(const Ticker *ticker) {
    return larger(smaller(RUN_TIME / ticker->settings.interval, LONGEST_RUN), 1);
}

/* While perf ticks keep coming, the CPU timer is put off before it fires. Alone, it fires half a
 * kernel tick late on average. */
static void arm_cpu_timer(Ticker *ticker, int64_t now) {
    int64_t interval = ticker->settings.interval;
    int64_t delay = 0;
    if (ticker->perf.open && now >= ticker->cpu.hunting_until)
        delay = (run_length(ticker) + 1) * ticker->cpu.period;
    else if (!ticker->perf.open && interval > ticker->kernel_tick)
        delay = ticker->due - now - ticker->kernel_tick / 2;
    timer_arm(&ticker->cpu_timer, larger(delay, ticker_least_gap(ticker)));
}

static void arm_perf(Ticker *ticker, int64_t now, int64_t period, int64_t signals) {
    CpuDriver *cpu = &ticker->cpu;
    cpu->period = larger(period, least_period(ticker));
    cpu->last_perf_tick = now;
    cpu->run_begins = true;
    ticker->perf_armed = true;
    perf_arm(&ticker->perf, cpu->period, (int)signals);
}

static void arm(Ticker *ticker) {
    int64_t now = ticker_now(ticker);
    if (ticker->perf.open)
        arm_perf(ticker, now, ticker->due > now ? ticker->due - now : ticker->settings.interval,
                 ticker->perf_armed ? 0 : 1);
    arm_cpu_timer(ticker, now);
}

/* Returns whether the hunt is new. */
static bool hunt(Ticker *ticker, int64_t now) {
    bool is_new = now >= ticker->cpu.hunting_until;
    ticker->cpu.hunting_until = now + HUNTING_TIME + ticker->settings.interval;
    if (is_new)
        ticker->cpu.system_time = clock_thread_system();
    return is_new;
}

static void on_perf(Ticker *ticker, const void *signal_context, int64_t now) {
    CpuDriver *cpu = &ticker->cpu;
    int64_t interval = ticker->settings.interval;
    int64_t gap = now - cpu->last_perf_tick;
    int64_t expected = cpu->period + (cpu->run_begins ? ticker->cost : 0);
    bool missed_a_period = gap > expected + cpu->period / 2;
    if (cpu->run_begins)
        ticker_note_latency(ticker, gap - expected + 2 * ticker->latency);
    cpu->run_begins = false;
    cpu->last_perf_tick = now;
    ticker_deliver(ticker, (Tick){signal_context, .weight = missed_a_period ? expected : gap});
    bool timer_changes = missed_a_period && hunt(ticker, now);
    if (!ticker->perf_armed) {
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

static void on_timer_beside_perf(Ticker *ticker, const void *signal_context, int64_t now) {
    CpuDriver *cpu = &ticker->cpu;
    if (now >= cpu->hunting_until)
        hunt(ticker, now);
    int64_t system_time = clock_thread_system();
    bool in_kernel =
        system_time > cpu->system_time || machine_syscall_state(signal_context) != SYSCALL_NONE;
    cpu->system_time = system_time;
    /* The period under way is the next perf tick's. */
    int64_t backlog = now - ticker->charged_until - (now - cpu->last_perf_tick) % cpu->period;
    /* The event may have been closed, or its last signal merged with another one. */
    bool perf_has_stopped =
        now - cpu->last_perf_tick > cpu->period && !perf_is_counting(&ticker->perf);
    if (backlog >= cpu->period / 2 && (in_kernel || perf_has_stopped)) {
        ticker_deliver(ticker, (Tick){signal_context, .weight = backlog, .at_kernel_tick = true});
        hunt(ticker, now);
    } else if (backlog > LONGEST_BACKLOG * ticker->kernel_tick + 4 * cpu->period) {
        ticker_deliver(ticker, (Tick){signal_context, .unseen = backlog});
    }
    if (perf_has_stopped)
        arm_perf(ticker, now, cpu->period, 1);
}

/* A thread that sleeps between two kernel ticks has used less time when the second finds it early
 * in a burst than when it finds it late. Weighing by that would favour what comes late. So a tick
 * stands for the kernel ticks that found the thread running, and any difference is evened out
 * slowly. */
static int64_t weigh_alone(Ticker *ticker, int64_t now) {
    int64_t ticked_time = clock_thread_ticks();
    int64_t nominal = ticked_time - ticker->cpu.ticked_time;
    int64_t owed = larger(now - ticker->charged_until, 0);
    ticker->cpu.ticked_time = ticked_time;
    return smaller(owed, nominal + larger(owed - nominal - 2 * ticker->kernel_tick, 0) / 2);
}

static void on_timer_alone(Ticker *ticker, const void *signal_context, int64_t now) {
    int64_t interval = ticker->settings.interval;
    ticker_deliver(
        ticker, (Tick){signal_context, .weight = weigh_alone(ticker, now), .at_kernel_tick = true});
    ticker->due = now + cadence_next(&ticker->cadence, interval);
}

static void on_signal(Ticker *ticker, TickSource source, const void *signal_context) {
    int64_t now = ticker_now(ticker);
    if (source != SOURCE_CPU_TIMER) {
        if (ticker->perf.open)
            on_perf(ticker, signal_context, now);
        return;
    }
    (ticker->perf.open ? on_timer_beside_perf : on_timer_alone)(ticker, signal_context, now);
    arm_cpu_timer(ticker, now);
}

const TickerDriver CPU_DRIVER = {arm, on_signal};
