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

/* A handler that seems slow may only have been preempted. Taking that for its cost would hold the
 * next tick back by as much CPU time, so the CPU clock has the last word. */
static int64_t time_in_handler(const Ticker *ticker, int64_t entered) {
    int64_t elapsed = clock_monotonic() - entered;
    if (elapsed < SLOW_HANDLER || ticker->settings.wall)
        return elapsed;
    return smaller(elapsed, larger(ticker_cpu_time(ticker) - ticker->charged_until, SLOW_HANDLER));
}

WaitFinding ticker_deliver(Ticker *ticker, Tick tick) {
    int64_t entered = clock_monotonic();
    ticker->charged_until += tick.waited + tick.unseen + tick.weight;
    tick.end = ticker->charged_until;
    WaitFinding answer = ticker->handler(ticker->context, &tick);
    /* Leaving a handler is taken to cost as much as entering it. */
    ticker->cost = time_in_handler(ticker, entered) + 2 * ticker->latency;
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
