/* Interrupts the thread that opened it, at random gaps of CPU or wall time, and says how much
 * measured time each interruption stands for. All of its clock's time is handed out exactly once.
 *
 * The next tick is arranged only once the last has been handled. So a host that blocks or takes
 * over the signal stops the ticker, and no cost can starve the thread. */
#pragma once

#include "core/base/status.h"
#include "core/os/tick.h"

Status ticker_open(TickerSettings settings, TickHandler handler, void *context, Ticker **ticker);

/* From any thread, while unlocked. On return the handler is not running, and never will again. */
void ticker_close(Ticker *ticker);

/* Whether its thread has ended, or was left behind by a fork. */
bool ticker_is_orphan(const Ticker *ticker);

/* Whether the calling thread is the one that it interrupts. */
bool ticker_is_here(const Ticker *ticker);

/* Keeps the handler from running. Any thread may take the lock; the functions below need it. */
void ticker_lock(Ticker *ticker);
void ticker_unlock(Ticker *ticker);

void ticker_set_interval(Ticker *ticker, int64_t interval);

typedef enum { PERF_UNUSED, PERF_USED, PERF_CLOSED_BY_HOST } PerfUse;

PerfUse ticker_perf_use(const Ticker *ticker);

/* The time that no tick has accounted for yet. */
Tick ticker_remainder(const Ticker *ticker);

/* Gives the remainder to the handler. On its own thread, a ticker that lost its signal or its perf
 * event also tries to get it back. */
void ticker_flush(Ticker *ticker);

/* For the wall clock: gives the handler the time of the ticks that have fallen due, while the
 * ticker rests or its thread is preempted. Returns whether any fell due while it was preempted. */
bool ticker_catch_up(Ticker *ticker);

/* Ends a rest, if there is one, and gives the time of the wait to the handler. */
void ticker_wait_ended(Ticker *ticker);

/* The same for any sign that the thread runs. A ticker that has slowed down for a host that retries
 * its wait also takes up its rate again, if the wait is over. Returns true if it is too soon to
 * tell. */
bool ticker_note_life(Ticker *ticker);

/* For a thread whose last tick found a lock held: asks for that tick again, where the system can
 * send it at once. Safe in a signal handler. */
void tickers_resend(void);

/* Takes the signal back, if the host has set it to its default. */
void tickers_recover(void);

/* For the calling thread, with SYSTEM_READS_OTHERS. */
void tickers_unblock_signal(void);

/* False if ticks of the cpu clock go on for a while after a thread has begun to wait. */
bool tickers_can_tell_waits(void);
