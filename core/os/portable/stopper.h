/* Where no timer can interrupt one thread, a worker of ours times the ticks (ticker.c), and a
 * "stopper" of the system's stops the thread. */
#pragma once

#include "core/base/status.h"
#include "core/os/tick.h"

#include <stdatomic.h>

typedef struct Stopper Stopper;

/* What ticker.c offers the system's folder. */

/* Of a thread that is stopped. */
typedef struct {
    const void *context;
    int64_t cpu_time;
    bool is_waiting;   /* as far as the system can tell, in a call that may take no CPU time */
    bool ends_ticks;   /* that wait will not be stopped again */
    bool was_held_off; /* the host kept the stop from coming when it was due */
    bool follows_loss; /* an earlier stop may have been missed, for the cpu clock */
} Stop;

/* Takes a tick. It never waits. */
WaitFinding ticker_on_stop(Ticker *ticker, Stop stop);

/* For the worker: the thread is still in the wait that its last stop found. */
void ticker_on_same_wait(Ticker *ticker);

/* Runs with LOCK_TICKERS held. The stopper is closed. */
void ticker_on_thread_end(Ticker *ticker);

/* With LOCK_TICKERS held, on any thread but the worker. */
void tickers_end_idle_worker(void);

/* ticker_open, for one that ticks only while `gate` is true. */
Status ticker_open_gated(TickerSettings settings, const atomic_bool *gate, TickHandler handler,
                         void *context, Ticker **ticker);

/* What the worker has used, and how many waits it has seen the calling thread begin. */
int64_t tickers_own_cpu_time(void);
int64_t tickers_waits_seen_here(void);

/* What the system's folder implements. */

/* These three run with LOCK_TICKERS held. The first is for the calling thread. After the second,
 * ticker_on_stop is not running and never will again. */
Status stopper_open(Ticker *ticker, Stopper **stopper);
void stopper_close(Stopper *stopper, bool forked);

/* For the worker, when a tick is due: leads to one of the ticker's functions above, now or soon, or
 * to none. Returns whether the thread seems to be waiting. */
bool stopper_visit(Stopper *stopper, bool wall);

/* The worker is between these whenever it holds a lock. */
void stoppers_begin_round(void);
void stoppers_end_round(void);

/* These run with the ticker locked. */
int64_t stopper_cpu_time(const Stopper *stopper);
bool stopper_is_held_off(const Stopper *stopper);
void stopper_wait_ended(Stopper *stopper);

/* How much a CPU clock may lag behind. */
int64_t cpu_clock_resolution(void);
int64_t cpu_clock_of_this_thread(void);
