#include "lprof/diagnosis.h"

#include "core/os/clock.h"
#include "core/vm/collector.h"
#include "lprof/tick.h"

#include <math.h>

#define NOTABLE_LOSS (10 * NS_PER_MILLISECOND)
#define NOTABLE_WORK (50 * NS_PER_MILLISECOND)
#define NOTABLE_WAIT (200 * NS_PER_MILLISECOND)

/* The most that a busy machine is taken to hold a thread up each time that it preempts it. */
#define TIME_SLICE (12 * NS_PER_MILLISECOND)

#define LONGEST_FRAME (100 * NS_PER_MILLISECOND)

enum { MANY_WAITS = 10 };

Evidence diagnosis_begin(void) {
    return (Evidence){thread_self(), usage_so_far(), tick_sampled_cpu()};
}

/* Whether far fewer kernel ticks found the thread running than expected, as when they fall in its
 * waits. The margin is wide, since a busy machine starts many bursts just after a tick. */
static bool ticks_miss_the_thread(int64_t found, int64_t expected) {
    enum { STANDARD_DEVIATIONS = 4 };
    int64_t by_chance = expected - (int64_t)((double)STANDARD_DEVIATIONS * sqrt((double)expected));
    return found < larger(expected / 3 - 1, smaller(expected * 2 / 3, by_chance));
}

static bool is_in_lockstep(const Feed *feed, const Evidence *evidence, bool sleeps) {
    if (evidence->time_at_kernel_ticks <= larger(evidence->time_running / 10, NOTABLE_LOSS))
        return false;
    int64_t expected =
        evidence->time_at_kernel_ticks / larger(clock_kernel_tick(), feed->settings.interval);
    bool likely = sleeps && ticks_miss_the_thread(evidence->kernel_ticks, expected);
    for (size_t i = 0; i < feed->samplers.count && !likely; i++) {
        Sampler *sampler = feed->samplers.items[i];
        ticker_lock(sampler->ticker);
        likely = lockstep_is_likely(&sampler->lockstep, sleeps);
        ticker_unlock(sampler->ticker);
    }
    return likely;
}

/* Looks for work in other threads or child processes, and for long waits. Only the cpu clock needs
 * this, since the wall clock shows them as waiting. */
static Doubts find_work_elsewhere(const Evidence *evidence, const Usage *used, int64_t idle) {
    int64_t seen = larger(used->thread_cpu, tick_sampled_cpu() - evidence->sampled_cpu_before);
    int64_t notable = larger(seen, NOTABLE_WORK);
    Doubts doubts = doubt_if(used->process_cpu - seen > notable, DOUBT_OTHER_THREADS) |
                    doubt_if(used->children_cpu > notable, DOUBT_CHILDREN);
    int64_t waited = used->waits ? idle - used->preemptions * TIME_SLICE : 0;
    /* A loop that sleeps between its frames does so on purpose, unless it does hardly anything
     * else. */
    bool is_paced = used->waits >= MANY_WAITS && waited / used->waits < LONGEST_FRAME;
    int64_t ordinary = larger(used->thread_cpu * (is_paced ? 20 : 1), NOTABLE_WAIT);
    return doubts ? doubts : doubt_if(waited > ordinary, DOUBT_WAITS);
}

Doubts diagnosis_make(const Feed *feed, Evidence evidence, int64_t elapsed) {
    Usage used = usage_since(&evidence.usage_before);
    /* Only a thread itself can learn how often it has waited. */
    bool on_one_thread = feed->samplers.count == 1 && evidence.thread == thread_self();
    if (!on_one_thread)
        used = (Usage){.process_cpu = used.process_cpu, .children_cpu = used.children_cpu};
    Doubts doubts = evidence.doubts;
    if (vm_hides_collector_steps() && !backtraces_are_open())
        doubts |= doubt_if(true, backtraces_open() == STATUS_NO_UNWINDER ? DOUBT_COLLECTOR_UNSEEN
                                                                         : DOUBT_COLLECTOR_HIDDEN);
    doubts |= doubt_if(evidence.time_without_signal > larger(evidence.time / 33, NOTABLE_LOSS),
                       DOUBT_SIGNAL_LOST);
    bool sleeps = !on_one_thread || used.waits >= MANY_WAITS;
    doubts |= doubt_if(is_in_lockstep(feed, &evidence, sleeps), DOUBT_LOCKSTEP);
    /* A thread that wakes is what holds the ticks up, so they miss the start of its bursts. */
    doubts |=
        doubt_if(sleeps && evidence.time_at_late_ticks > larger(evidence.time / 10, NOTABLE_LOSS),
                 DOUBT_LATE_SAMPLES);
    doubts |= doubt_if(!feed->settings.wall && !tickers_can_tell_waits() &&
                           used.thread_cpu < elapsed - elapsed / 10,
                       DOUBT_STEPPED_CLOCK);
    return feed->settings.wall
               ? doubts
               : doubts | find_work_elsewhere(&evidence, &used, elapsed - used.thread_cpu);
}
