/* The process's SIGPROF handler, and the table through which a signal finds its listener.
 *
 * A signal carries a slot's number and generation, never a pointer, so a late one is harmless. The
 * handler stays installed for the same reason, and passes on the signals that are not ours. */
#pragma once

#include "core/base/status.h"

#include <signal.h>
#include <stdint.h>

#define TICK_SIGNAL SIGPROF

typedef enum {
    SOURCE_CPU_TIMER,
    SOURCE_WALL_TIMER,
    SOURCE_PERF,
} TickSource;

typedef struct Slot Slot;

typedef struct {
    /* Runs in the signal handler, with other signals blocked. */
    void (*on_signal)(void *context, TickSource source, const void *signal_context);
    /* Runs in a forked child, which has none of the parent's timers. */
    void (*on_fork)(void *context);
    void *context;
} SlotListener;

Status slot_open(SlotListener listener, Slot **slot);

/* The value that a timer's signal must carry to reach this slot. */
union sigval slot_address(const Slot *slot, TickSource source);

/* Sends the calling thread's signals from a perf descriptor to this slot. */
void slot_watch(Slot *slot, int descriptor);

/* On return the listener is not running on any thread, and never will again. */
void slot_close(Slot *slot);
