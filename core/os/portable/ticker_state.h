/* What ticker.c, which keeps a ticker's books, shares with rounds.c, which times all tickers. */
#pragma once

#include "core/base/cadence.h"
#include "core/os/portable/stopper.h"
#include "core/os/thread.h"

struct Ticker {
    TickerSettings settings;
    TickHandler handler;
    void *context;
    ThreadId thread;
    atomic_bool locked;
    atomic_bool orphan;
    Stopper *stopper;
    int64_t charged_until;   /* on the ticker's clock */
    _Atomic int64_t gap;     /* the wall time between the worker's last two visits */
    _Atomic int64_t was_due; /* when the last of them should have been */
    _Atomic int64_t interval;

    /* LOCK_TICKERS covers the rest. */
    Ticker *next;
    const atomic_bool *gate; /* or NULL */
    Cadence cadence;
    int64_t visited; /* monotonic */
    int64_t due;
    int64_t waits;
    bool was_waiting;
};

/* Both need LOCK_TICKERS. A ticker that is in the rounds has a stopper. */
Status rounds_add(Ticker *ticker);
void rounds_remove(Ticker *ticker, bool forked);

/* Has the worker look at the tickers' intervals again. Takes no lock that a fork waits for. */
void rounds_hasten(void);
