#include "core/os/worker.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/unix/clock_ids.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* Without this option of POSIX, a sleep goes by the calendar. */
#define CAN_PICK_CLOCK (_POSIX_CLOCK_SELECTION > 0)

static void *enter(void *context) {
    Worker *worker = context;
    worker->run(worker);
    return NULL;
}

static void prepare_sleep(SystemWorker *system) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#if CAN_PICK_CLOCK
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&system->change, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&system->lock, NULL);
}

static void free_sleep(SystemWorker *system) {
    pthread_cond_destroy(&system->change);
    pthread_mutex_destroy(&system->lock);
}

/* A new thread has the signal mask of the one that makes it. */
Status worker_start(Worker *worker, void (*run)(Worker *worker)) {
    *worker = (Worker){run};
    prepare_sleep(&worker->system);
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    Status status = pthread_create(&worker->system.thread, NULL, enter, worker);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (status)
        free_sleep(&worker->system);
    return status;
}

bool worker_sleep(Worker *worker, int64_t until) {
    SystemWorker *system = &worker->system;
    until += CAN_PICK_CLOCK ? 0 : clock_calendar() - clock_monotonic();
    struct timespec deadline = timespec_from_nanoseconds(until);
    pthread_mutex_lock(&system->lock);
    while (!system->is_woken &&
           pthread_cond_timedwait(&system->change, &system->lock, &deadline) == 0) {
    }
    system->is_woken = false;
    pthread_mutex_unlock(&system->lock);
    return !worker->must_stop;
}

void worker_raise_priority(void) {
    struct sched_param lowest = {.sched_priority = sched_get_priority_min(SCHED_RR)};
    pthread_setschedparam(pthread_self(), SCHED_RR, &lowest);
}

void worker_wake(Worker *worker) {
    pthread_mutex_lock(&worker->system.lock);
    worker->system.is_woken = true;
    pthread_cond_signal(&worker->system.change);
    pthread_mutex_unlock(&worker->system.lock);
}

void worker_stop(Worker *worker) {
    worker->must_stop = true;
    worker_wake(worker);
    int cancel_state; /* the caller may hold locks */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(worker->system.thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    free_sleep(&worker->system);
}
