/* All but opening and closing may run in a signal handler: no waiting, malloc or stdio. */
#include "core/os/reminder.h"

#include "core/os/linux/ticker_state.h"

#include <pthread.h>
#include <unistd.h>

/* Whoever has moved the state to CHANGING, or away from SET, owns the timer. */
enum { CLOSED, UNSET, CHANGING, SET };

static bool change(Reminder *reminder, int from, int to) {
    return atomic_compare_exchange_strong(&reminder->state, &from, to);
}

static bool is_spent(timer_t timer) {
    struct itimerspec left;
    return timer_gettime(timer, &left) == 0 && !left.it_value.tv_sec && !left.it_value.tv_nsec;
}

void reminder_set(Reminder *reminder, int64_t cpu_time) {
    if (change(reminder, UNSET, CHANGING)) {
        if (timer_create(reminder->clock, &reminder->event, &reminder->timer) != 0) {
            change(reminder, CHANGING, UNSET);
            return;
        }
    } else if (!change(reminder, SET, CHANGING)) {
        return;
    }
    timer_t timer = reminder->timer;
    if (is_spent(timer))
        timer_arm(&(Timer){true, timer}, cpu_time);
    if (!change(reminder, CHANGING, SET))
        timer_delete(timer);
}

void reminder_cancel(Reminder *reminder) {
    if (!change(reminder, SET, CHANGING))
        return;
    timer_delete(reminder->timer);
    change(reminder, CHANGING, UNSET);
}

static void on_signal(SignalSlot *slot, TickSource source, const void *signal_context) {
    (void)source;
    ((Reminder *)slot)->remind(signal_context);
}

static void on_thread_gone(SignalSlot *slot, bool forked) {
    Reminder *reminder = (Reminder *)slot;
    if (atomic_exchange(&reminder->state, CLOSED) == SET && !forked)
        timer_delete(reminder->timer);
}

Status reminder_open(Reminder *reminder, void (*remind)(const void *signal_context)) {
    reminder->slot = (SignalSlot){on_signal, on_thread_gone, -1};
    reminder->remind = remind;
    Status status = pthread_getcpuclockid(pthread_self(), &reminder->clock);
    if (!status)
        status = signal_slot_open(&reminder->slot);
    if (status)
        return status;
    reminder->event =
        (struct sigevent){.sigev_notify = SIGEV_THREAD_ID,
                          .sigev_signo = TICK_SIGNAL,
                          .sigev_value = signal_slot_address(&reminder->slot, SOURCE_CPU_TIMER)};
    reminder->event._sigev_un._tid = gettid();
    reminder->state = UNSET;
    return STATUS_OK;
}

void reminder_close(Reminder *reminder) {
    on_thread_gone(&reminder->slot, false);
    signal_slot_close(&reminder->slot);
}
