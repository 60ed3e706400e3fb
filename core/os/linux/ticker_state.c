/* Runs in the signal handler: no waiting, malloc or stdio. */
#include "core/os/linux/ticker_state.h"

#include "core/base/units.h"

#define LONGEST_LATENCY NS_PER_MILLISECOND
#define SLOW_HANDLER (500 * NS_PER_MICROSECOND)

void timer_arm(const Timer *timer, int64_t delay) {
    delay = larger(delay, 1);
    timer_settime(timer->id, 0,
                  &(struct itimerspec){.it_value = {delay / NS_PER_SECOND, delay % NS_PER_SECOND}},
                  NULL);
}

static WaitFinding hand_over(Ticker *ticker, Tick tick) {
    ticker->charged_until += tick.waited + tick.unseen + tick.weight;
    tick.end = ticker->charged_until;
    return ticker->handler(ticker->context, &tick);
}

/* A handler that seems slow may only have been preempted. Taking that for its cost would hold the
 * next tick back by as much, so a CPU clock has the last word. The wall clock reads the coarse one,
 * since reading the exact one often gets a thread preempted. */
WaitFinding ticker_deliver(Ticker *ticker, Tick tick) {
    bool wall = ticker->settings.wall;
    int64_t entered = clock_monotonic();
    int64_t ticked_before = wall ? clock_read(THREAD_TICKS_CLOCK) : 0;
    WaitFinding answer = hand_over(ticker, tick);
    int64_t elapsed = clock_monotonic() - entered;
    if (elapsed >= SLOW_HANDLER) {
        int64_t used = wall ? clock_read(THREAD_TICKS_CLOCK) - ticked_before
                            : ticker_cpu_time(ticker) - ticker->charged_until;
        bool is_placed =
            answer != WAIT_NOT_FOUND && (tick.waited || (tick.stop_context && !tick.unseen));
        if (wall && is_placed)
            hand_over(ticker, (Tick){.waited = elapsed});
        elapsed = smaller(elapsed, larger(used, SLOW_HANDLER));
    }
    /* Leaving a handler is taken to cost as much as entering it. */
    ticker->cost = elapsed + 2 * ticker->latency;
    return answer;
}

/* The estimate falls at once but rises slowly, since a signal can be late for other reasons. */
void ticker_note_latency(Ticker *ticker, int64_t lateness) {
    int64_t raised = ticker->latency + ticker->latency / 8 + NS_PER_MICROSECOND;
    ticker->latency = smaller(larger(lateness, 0), smaller(raised, LONGEST_LATENCY));
}

int64_t ticker_least_gap(const Ticker *ticker) {
    return ticker->cost * (2 * larger(signal_slots_open_here(), 1) - 1);
}
