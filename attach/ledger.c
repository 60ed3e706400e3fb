#include "attach/ledger.h"

#include "core/base/units.h"

#define LONGEST_DELAY (50 * NS_PER_MILLISECOND)

/* The kernel updates a thread's cpu time at its ticks, and whenever the program reads that clock.
 * The size of an update can thus depend on where the program is, so the time is divided evenly
 * among this many samples. */
enum { SAMPLES_THAT_SHARE = 64 };

static void add_time(Spot spot, Clock clock, int64_t time, int64_t samples) {
    if (spot.cell == NO_ID)
        return;
    int64_t *values = spot.state->tree.cells.items[spot.cell].values + 2 * (size_t)clock;
    values[METRIC_TIME] += time;
    values[METRIC_SAMPLES] += samples;
}

static void pay_backlog(Ledger *ledger, Clock clock) {
    ForeignState *state = ledger->latest;
    if (ledger->before_lua[clock])
        add_time((Spot){state, state->reader->sample(state, NULL, 0, 0).cell}, clock,
                 ledger->before_lua[clock], 0);
    if (ledger->unseen[clock])
        add_time((Spot){state, state->reader->unknown_cell(state)}, clock, ledger->unseen[clock],
                 0);
    ledger->before_lua[clock] = ledger->unseen[clock] = 0;
}

/* A sample takes on no more deferred time than its own, so that none stands for a long stretch. */
static void pay(Ledger *ledger, Spot spot, Clock clock, int64_t time) {
    int64_t extra = smaller(ledger->deferred[clock], time);
    ledger->deferred[clock] -= extra;
    if (spot.state)
        add_time(spot, clock, time + extra, 1);
    else
        ledger->before_lua[clock] += time + extra;
}

/* If far more has passed than so many samples account for, as after Ctrl-Z, the rest is (unknown).
 */
static void write_off_gap(Ledger *ledger, Clock clock, int64_t until, size_t samples) {
    int64_t usual = (int64_t)samples * ledger->interval;
    int64_t excess = until - ledger->paid_until[clock] - usual;
    if (samples && excess > usual + LONGEST_DELAY) {
        ledger->unseen[clock] += excess;
        ledger->paid_until[clock] += excess;
    }
}

static void pay_confirmed(Ledger *ledger) {
    for (; ledger->confirmed; ledger->confirmed--) {
        int64_t share = ledger->confirmed_time / (int64_t)ledger->confirmed;
        pay(ledger, ledger->unpaid.items[ledger->confirmed - 1], ON_CPU, share);
        ledger->confirmed_time -= share;
    }
    ledger->unpaid.count = 0;
}

static size_t count_unconfirmed(const Ledger *ledger) {
    return ledger->unpaid.count - ledger->confirmed;
}

void ledger_settle(Ledger *ledger, int64_t cpu_time) {
    if (cpu_time <= ledger->paid_until[ON_CPU] || !count_unconfirmed(ledger))
        return;
    write_off_gap(ledger, ON_CPU, cpu_time, count_unconfirmed(ledger));
    ledger->confirmed_time += cpu_time - ledger->paid_until[ON_CPU];
    ledger->paid_until[ON_CPU] = cpu_time;
    ledger->confirmed = ledger->unpaid.count;
    if (ledger->confirmed >= SAMPLES_THAT_SHARE)
        pay_confirmed(ledger);
}

void ledger_cancel_unconfirmed(Ledger *ledger) {
    ledger->unpaid.count = ledger->confirmed;
}

void ledger_add_sample(Ledger *ledger, Spot spot, int64_t now, bool on_cpu) {
    ledger->latest = spot.state ? spot.state : ledger->latest;
    write_off_gap(ledger, ON_WALL, now, 1);
    pay(ledger, spot, ON_WALL, now - ledger->paid_until[ON_WALL]);
    ledger->paid_until[ON_WALL] = now;
    if (on_cpu)
        (void)VEC_PUSH(&ledger->unpaid, spot);
}

void ledger_defer(Ledger *ledger, int64_t cpu_time, int64_t wall_time) {
    ledger->deferred[ON_CPU] += cpu_time;
    ledger->paid_until[ON_CPU] += cpu_time;
    ledger->deferred[ON_WALL] += wall_time;
    ledger->paid_until[ON_WALL] += wall_time;
}

/* The kernel has no figure for a thread that has ended, so its last samples get the interval. */
void ledger_close(Ledger *ledger, int64_t cpu_time) {
    int64_t interval = ledger->interval;
    ledger_settle(ledger, cpu_time > ledger->paid_until[ON_CPU]
                              ? cpu_time
                              : ledger->paid_until[ON_CPU] +
                                    interval * smaller((int64_t)count_unconfirmed(ledger), 4));
    pay_confirmed(ledger);
    ledger_defer(ledger, larger(cpu_time - ledger->paid_until[ON_CPU], 0), 0);
    for (Clock clock = 0; clock < CLOCK_COUNT && ledger->latest; clock++) {
        if (ledger->deferred[clock] > 2 * interval) {
            ledger->unseen[clock] += ledger->deferred[clock];
            ledger->deferred[clock] = 0;
        }
        pay_backlog(ledger, clock);
    }
}
