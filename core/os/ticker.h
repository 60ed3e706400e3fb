/* Interrupts the thread that opened it at a steady interval of CPU or wall time, and says how much
 * measured time each interruption stands for. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TICKER_CPU,
    TICKER_WALL,
} TickerClock;

typedef struct {
    const void *signal_context;
    int64_t weight; /* nanoseconds that belong to the interrupted code */
    int64_t waited; /* time that still belongs to the code of the tick before */

    /* The tick broke a blocking call. So as not to break its retry too, the ticker now rests until
     * ticker_wait_ended is called or the thread has used an interval of CPU time. */
    bool resting;
} Tick;

/* Runs in a signal handler. */
typedef void (*TickHandler)(void *context, const Tick *tick);

typedef struct Ticker Ticker;

Status ticker_open(TickerClock clock, int64_t interval, TickHandler handler, void *context,
                   Ticker **ticker);

/* On return the handler is not running, and never will again. */
void ticker_close(Ticker *ticker);

bool ticker_uses_perf(const Ticker *ticker);

/* Whether this is a forked child's copy, which never ticks. */
bool ticker_inherited(const Ticker *ticker);

/* Ends a rest, and returns the time since the tick that began it; 0 if there was none. */
int64_t ticker_wait_ended(Ticker *ticker);
