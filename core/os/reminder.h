/* Interrupts a thread once, after it has computed for a while, and so breaks no system call. It has
 * a timer only from when it is set until it is cancelled. */
#pragma once

#include "core/os/signal_dispatch.h"

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

/* A zeroed one is closed. It must outlive any signal handler that may set it. */
typedef struct {
    SignalSlot slot;
    void (*remind)(const void *signal_context);
    atomic_int state;
    clockid_t clock;
    struct sigevent event;
    timer_t timer;
} Reminder;

/* For the calling thread. `remind` runs in a signal handler, and may also run unasked. */
Status reminder_open(Reminder *reminder, void (*remind)(const void *signal_context));

/* These two are safe in a signal handler and on any thread, and never wait. So each does nothing if
 * it meets a call of either that is under way. One that has yet to go off keeps its time. */
void reminder_set(Reminder *reminder, int64_t cpu_time);
void reminder_cancel(Reminder *reminder);

void reminder_close(Reminder *reminder);
