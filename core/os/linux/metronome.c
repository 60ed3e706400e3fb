#include "core/os/metronome.h"

#include "core/base/units.h"
#include "core/os/clock.h"

#include <signal.h>

static void *keep_time(void *context) {
    Metronome *metronome = context;
    for (int64_t next = clock_monotonic() + metronome->period;;) {
        if (sem_clockwait(&metronome->stop, CLOCK_MONOTONIC,
                          &(struct timespec){next / NS_PER_SECOND, next % NS_PER_SECOND}) == 0)
            return NULL;
        int64_t late = clock_monotonic() - next;
        if (late < 0)
            continue;
        metronome->beat();
        next += (late / metronome->period + 1) * metronome->period;
    }
}

/* The new thread starts with all signals blocked, so that they go to the host's threads. */
Status metronome_start(Metronome *metronome) {
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sem_init(&metronome->stop, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    Status status = pthread_create(&metronome->thread, NULL, keep_time, metronome);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

void metronome_stop(Metronome *metronome) {
    sem_post(&metronome->stop);
    pthread_join(metronome->thread, NULL);
}
