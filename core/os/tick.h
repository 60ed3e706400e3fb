/* What a ticker is asked for, and what it reports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t interval;
    bool wall;
    bool monotonic; /* use the monotonic timer: more accurate, but it interrupts blocking calls */
} TickerSettings;

/* The stretch of the ticker's clock that ends at `end`, in three parts. */
typedef struct {
    const void *stop_context; /* see machine.h; NULL unless the thread is stopped */
    int64_t end;
    int64_t waited; /* still belongs to the code that the last tick found */
    int64_t unseen; /* belongs to code that no tick could see */
    int64_t weight; /* belongs to the code that this tick found, or else the next one finds */
    int64_t stood;  /* by the wall clock, so much of the weight has passed since the tick was due */

    bool signal_lost;    /* the host kept the signal from us, which is why time is unseen */
    bool at_kernel_tick; /* fired by a kernel tick, not at a random moment */
    bool is_late;        /* so its moment was the scheduler's choice, and not random either */

    /* The tick found a blocking call. So as not to interrupt its retry too, the ticker now "rests":
     * it sends no ticks until it learns, as from ticker_wait_ended, that the call has returned. */
    bool resting;
} Tick;

/* What the handler of a resting tick has found. */
typedef enum {
    WAIT_UNWATCHED,
    WAIT_WATCHED,  /* ticker_wait_ended is sure to be called */
    WAIT_NOT_FOUND /* the thread is in bytecode, or a lock kept its stack from being read */
} WaitFinding;

/* Runs with the ticker locked: mostly in a signal handler, or on another thread while the ticker's
 * is suspended. The same rules hold for both, since the stopped thread may hold any lock. */
typedef WaitFinding (*TickHandler)(void *context, const Tick *tick);

typedef struct Ticker Ticker;
