#include "core/os/reminder.h"

#include "core/os/portable/stopper.h"
#include "core/os/ticker.h"

#include <stddef.h>

static Ticker *ticker;
static atomic_bool is_set;
static void (*listener)(const void *stop_context);

static WaitFinding on_tick(void *context, const Tick *tick) {
    (void)context;
    if (tick->stop_context && atomic_exchange(&is_set, false))
        listener(tick->stop_context);
    return WAIT_UNWATCHED;
}

Status reminder_open(void (*remind)(const void *stop_context)) {
    listener = remind;
    return ticker_open_gated((TickerSettings){CPU_BEFORE_REMINDER}, &is_set, on_tick, NULL,
                             &ticker);
}

void reminder_set(void) {
    is_set = true;
}

void reminder_cancel(void) {
    is_set = false;
}

void reminder_close(void) {
    if (ticker)
        ticker_close(ticker);
    ticker = NULL;
    is_set = false;
}
