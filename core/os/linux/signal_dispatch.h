/* The handler of the tick signal, and the slots through which a signal finds its listener.
 *
 * The handler stays installed, and passes on the
 * signals that are not its own, such as those of another copy of this library. */
#pragma once

#include "core/os/unix/signal_chain.h"

typedef enum {
    SOURCE_CPU_TIMER,
    SOURCE_WALL_TIMER,
    SOURCE_PERF,
    SOURCE_PERF_LAST, /* the event has given the last signal that it was armed for */
    SOURCE_RESENT,    /* by tickers_resend, to all slots of the thread */
    SOURCE_COUNT,
} TickSource;

typedef struct SignalSlot SignalSlot;
typedef struct ThreadSlots ThreadSlots;

struct SignalSlot {
    /* Runs in the signal handler, on a stack of our own, with other signals blocked. */
    void (*on_signal)(SignalSlot *slot, TickSource source, const void *signal_context);
    /* Runs as the slot's thread ends, or in a forked child, which has none of the timers. No signal
     * reaches the slot afterwards. */
    void (*on_thread_gone)(SignalSlot *slot, bool forked);
    _Atomic int descriptor; /* the perf event whose signals are this slot's, or -1 */
    bool wakes_thread;      /* its signals may come while the thread is blocked */

    ThreadSlots *thread; /* NULL once it is gone */
    unsigned index;
};

/* Opens a slot on the calling thread. The caller has set the first four fields. */
Status signal_slot_open(SignalSlot *slot);

/* From any thread. On return the listeners are not running, and never will again. */
void signal_slot_close(SignalSlot *slot);

/* The value that a timer's signal must carry to reach this slot. */
union sigval signal_slot_address(const SignalSlot *slot, TickSource source);

/* Installs the handler again if the host has reset it. Returns whether ticks can now reach the
 * calling thread. A handler of the host's is left alone. */
bool signal_restore(void);

/* The rest is safe in a signal handler. */

/* Whether the host has set the signal back to its default, or to be ignored. */
bool signal_was_reset(void);

/* How many slots the calling thread has open. */
unsigned signal_slots_open_here(void);

/* Whether the signal had to wait until the host unblocked it. */
bool signal_was_held(const void *signal_context);

/* Whether the host unblocks the signal only for the length of a wait, as ppoll can. */
bool signal_stays_blocked(const void *signal_context);
