/* The worker, which exists while there are tickers, and visits each as its tick falls due. */
#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/portable/ticker_state.h"
#include "core/os/process_locks.h"
#include "core/os/worker.h"

#define SHORTEST_SLEEP (20 * NS_PER_MICROSECOND)
#define LONGEST_SLEEP (3600 * NS_PER_SECOND)

static Ticker *tickers;
static Worker worker;
static bool has_worker;
static _Atomic int64_t own_cpu_time;

/* The next gap counts from the end of a visit, so no cost can starve the thread. */
static void visit(Ticker *ticker, int64_t now) {
    ticker->gap = now - ticker->visited;
    ticker->was_due = ticker->due;
    bool is_open = !ticker->gate || *ticker->gate;
    bool is_waiting = is_open && stopper_visit(ticker->stopper, ticker->settings.wall);
    ticker->waits += is_waiting && !ticker->was_waiting;
    ticker->was_waiting = is_waiting;
    ticker->visited = clock_monotonic();
    ticker->due = ticker->visited + cadence_next(&ticker->cadence, ticker->interval);
}

/* Returns when the next tick is due. A visit may take its ticker out of the list. */
static int64_t make_round(void) {
    int64_t earliest = clock_monotonic() + LONGEST_SLEEP;
    for (Ticker *each = tickers, *next; each; each = next) {
        next = each->next;
        each->due = smaller(each->due, each->visited + 2 * each->interval);
        int64_t now = clock_monotonic();
        if (each->due <= now)
            visit(each, now);
        earliest = smaller(earliest, each->due);
    }
    return earliest;
}

/* It only tries the lock, since the holder may be waiting for the worker to end. */
static void make_rounds(Worker *self) {
    int64_t used_before = own_cpu_time;
    int64_t due;
    worker_raise_priority();
    do {
        due = 0;
        stoppers_begin_round();
        if (process_try_lock(LOCK_TICKERS)) {
            due = make_round();
            process_unlock(LOCK_TICKERS);
        }
        stoppers_end_round();
        own_cpu_time = used_before + cpu_clock_of_this_thread();
    } while (worker_sleep(self, larger(due, clock_monotonic() + SHORTEST_SLEEP)));
}

static void enter_forked_child(void) {
    has_worker = false;
    while (tickers) {
        tickers->locked = false;
        rounds_remove(tickers, true);
    }
}

/* The first tick comes anywhere in the first interval, as if the ticker had always run. */
Status rounds_add(Ticker *ticker) {
    process_after_fork(AFTER_FORK_TICKERS, enter_forked_child);
    Status status = has_worker ? STATUS_OK : worker_start(&worker, make_rounds);
    has_worker = !status;
    status = status ? status : stopper_open(ticker, &ticker->stopper);
    if (status) {
        tickers_end_idle_worker();
        return status;
    }
    ticker->visited = clock_monotonic();
    ticker->due = ticker->visited + cadence_draw(&ticker->cadence, ticker->interval);
    ticker->next = tickers;
    tickers = ticker;
    worker_wake(&worker);
    return STATUS_OK;
}

void rounds_remove(Ticker *ticker, bool forked) {
    Ticker **link = &tickers;
    while (*link != ticker)
        link = &(*link)->next;
    *link = ticker->next;
    ticker->orphan = true;
    stopper_close(ticker->stopper, forked);
}

void rounds_hasten(void) {
    worker_wake(&worker);
}

void tickers_end_idle_worker(void) {
    if (has_worker && !tickers)
        worker_stop(&worker);
    has_worker = has_worker && tickers;
}

int64_t tickers_own_cpu_time(void) {
    return own_cpu_time;
}

int64_t tickers_waits_seen_here(void) {
    int64_t waits = 0;
    process_lock(LOCK_TICKERS);
    for (const Ticker *each = tickers; each; each = each->next)
        waits = larger(waits, each->thread == thread_self() ? each->waits : 0);
    process_unlock(LOCK_TICKERS);
    return waits;
}
