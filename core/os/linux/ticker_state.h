/* What ticker.c shares with its two drivers. Everything here is safe in a signal handler. */
#pragma once

#include "core/base/cadence.h"
#include "core/os/linux/perf.h"
#include "core/os/linux/signal_dispatch.h"
#include "core/os/tick.h"
#include "core/os/unix/clock_ids.h"

#include <pthread.h>
#include <stdatomic.h>

/* Linux's ids for the calling thread's CPU time and user time, as counted by the kernel ticks that
 * find it running. libc has no names for them. */
enum { THREAD_TICKS_CLOCK = -4, THREAD_USER_TICKS_CLOCK = -3 };

typedef struct {
    bool created;
    timer_t id;
} Timer;

/* The state of ticker_cpu.c, in CPU time. */
typedef struct {
    int64_t period;
    int64_t signals_left; /* of the perf event */
    int64_t last_perf_tick;
    int64_t last_perf_tick_by_wall; /* monotonic; 0 after a flush */
    int64_t user_time;              /* the last reading of THREAD_USER_TICKS_CLOCK */
    int64_t ticked_time;
    int64_t hunting_until; /* until then, the CPU timer fires at every kernel tick */
    bool run_begins;       /* the next perf tick is the first since the event was armed */
} CpuDriver;

/* The state of ticker_monotonic.c. */
typedef struct {
    int64_t fires_at;   /* monotonic */
    int64_t wait_began; /* monotonic: when a tick first found the wait; 0 if none has */
    int64_t cpu_at_wait;
    int64_t rest_began;      /* monotonic */
    int64_t retry_delay;     /* while the host seems to retry a broken wait; else 0 */
    unsigned prompt_returns; /* how many broken waits in a row have ended at once */
    bool resting;
    bool stirred; /* the perf event has fired once in this rest */
    unsigned polling_failures;
    uint64_t waits_until_polling;
} MonotonicDriver;

typedef struct {
    /* Arms the timers for `due`. */
    void (*arm)(Ticker *ticker);
    /* Calls ticker_deliver, and arms the timers again. */
    void (*on_signal)(Ticker *ticker, TickSource source, const void *signal_context);
} TickerDriver;

extern const TickerDriver CPU_DRIVER;
extern const TickerDriver MONOTONIC_DRIVER;

struct Ticker {
    SignalSlot slot;
    TickerSettings settings;
    const TickerDriver *driver;
    TickHandler handler;
    void *context;
    pthread_t thread;
    clockid_t cpu_clock;
    int64_t kernel_tick;
    atomic_bool orphan;
    atomic_bool locked;
    atomic_bool missed; /* a signal found it locked, so a timer needs arming */

    Timer cpu_timer;
    Timer wall_timer;
    PerfEvent perf;
    bool wants_perf;
    atomic_bool perf_armed;
    bool stopped; /* the signal is lost, and no timer is armed */

    Cadence cadence;
    int64_t charged_until; /* like `due`, a time on the ticker's clock */
    int64_t due;
    int64_t latency; /* from a timer's firing to the handler */
    int64_t cost;    /* of the last tick, its delivery included */

    CpuDriver cpu;
    MonotonicDriver monotonic;
};

static inline int64_t ticker_cpu_time(const Ticker *ticker) {
    return clock_read(ticker->cpu_clock);
}

static inline int64_t ticker_now(const Ticker *ticker) {
    return ticker->settings.wall ? clock_monotonic() : ticker_cpu_time(ticker);
}

/* Fires once, after at least a nanosecond. */
void timer_arm(const Timer *timer, int64_t delay);

/* Moves `charged_until` past the tick, and returns the handler's result. If the handler took long
 * by the wall clock, it is called again to charge that time to where the tick found the thread. */
WaitFinding ticker_deliver(Ticker *ticker, Tick tick);

/* Updates the estimate of `latency`, given how late a signal came. */
void ticker_note_latency(Ticker *ticker, int64_t lateness);

/* How long the program must now run, so that the thread's tickers take at most half of its time. */
int64_t ticker_least_gap(const Ticker *ticker);
