/* Hands out an OS thread's time to the samples taken of it, all of it exactly once. A state's cells
 * hold time and samples for the cpu clock, and then the same for the wall clock. */
#pragma once

#include "attach/reader.h"

typedef enum { ON_CPU, ON_WALL, CLOCK_COUNT } Clock;

/* Where a sample found the thread. It has no state if the thread has yet to run one. */
typedef struct {
    ForeignState *state;
    CellId cell;
} Spot;

typedef struct {
    int64_t interval;
    int64_t paid_until[CLOCK_COUNT];
    VEC(Spot) unpaid;       /* samples that wait for their share of cpu time */
    size_t confirmed;       /* so many of them came before the kernel last updated that time */
    int64_t confirmed_time; /* which they will share */
    int64_t deferred[CLOCK_COUNT]; /* passed while we were busy; later samples share it */
    int64_t before_lua[CLOCK_COUNT];
    int64_t unseen[CLOCK_COUNT];
    ForeignState *latest;
} Ledger;

/* Takes in the cpu time up to `cpu_time`, and shares it out once enough samples wait for it. */
void ledger_settle(Ledger *ledger, int64_t cpu_time);

/* Drops the samples since the last update of cpu time, for a thread that turns out to have been
 * waiting for a processor. */
void ledger_cancel_unconfirmed(Ledger *ledger);

void ledger_add_sample(Ledger *ledger, Spot spot, int64_t now, bool on_cpu);

/* For a stretch in which no sample could be taken. */
void ledger_defer(Ledger *ledger, int64_t cpu_time, int64_t wall_time);

/* Charges all that is left. What is more than the interval could explain becomes (unknown). */
void ledger_close(Ledger *ledger, int64_t cpu_time);
