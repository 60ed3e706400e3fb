/* All but opening and closing may run in a signal handler: no waiting, malloc or stdio. */
#include "core/os/reminder.h"

#include "core/os/linux/system_calls.h"
#include "core/os/linux/ticker_state.h"

#include <pthread.h>
#include <unistd.h>

/* Whoever has moved the state to CHANGING, or away from SET, owns the timer. */
enum { CLOSED, UNSET, CHANGING, SET };

/* The timer exists only from when the reminder is set until it is cancelled. */
static struct {
    SignalSlot slot;
    void (*remind)(const void *stop_context);
    atomic_int state;
    clockid_t clock;
    struct sigevent event;
    timer_t timer;
} reminder;

static bool change(int from, int to) {
    return atomic_compare_exchange_strong(&reminder.state, &from, to);
}

static bool is_spent(timer_t timer) {
    struct itimerspec left;
    return timer_gettime(timer, &left) == 0 && !left.it_value.tv_sec && !left.it_value.tv_nsec;
}

void reminder_set(void) {
    if (change(UNSET, CHANGING)) {
        if (timer_create(reminder.clock, &reminder.event, &reminder.timer) != 0) {
            change(CHANGING, UNSET);
            return;
        }
    } else if (!change(SET, CHANGING)) {
        return;
    }
    timer_t timer = reminder.timer;
    if (is_spent(timer))
        timer_arm(&(Timer){true, timer}, CPU_BEFORE_REMINDER);
    if (!change(CHANGING, SET))
        timer_delete(timer);
}

void reminder_cancel(void) {
    if (!change(SET, CHANGING))
        return;
    timer_delete(reminder.timer);
    change(CHANGING, UNSET);
}

static void on_signal(SignalSlot *slot, TickSource source, const void *stop_context) {
    (void)slot, (void)source;
    reminder.remind(stop_context);
}

static void on_thread_gone(SignalSlot *slot, bool forked) {
    (void)slot;
    if (atomic_exchange(&reminder.state, CLOSED) == SET && !forked)
        timer_delete(reminder.timer);
}

Status reminder_open(void (*remind)(const void *stop_context)) {
    reminder.slot = (SignalSlot){on_signal, on_thread_gone, -1};
    reminder.remind = remind;
    Status status = pthread_getcpuclockid(pthread_self(), &reminder.clock);
    if (!status)
        status = signal_slot_open(&reminder.slot);
    if (status)
        return status;
    reminder.event =
        (struct sigevent){.sigev_notify = SIGEV_THREAD_ID,
                          .sigev_signo = TICK_SIGNAL,
                          .sigev_value = signal_slot_address(&reminder.slot, SOURCE_CPU_TIMER)};
    reminder.event.sigev_notify_thread_id = kernel_thread_id();
    reminder.state = UNSET;
    return STATUS_OK;
}

void reminder_close(void) {
    on_thread_gone(&reminder.slot, false);
    signal_slot_close(&reminder.slot);
}
