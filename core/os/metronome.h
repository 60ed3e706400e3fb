/* Calls a function at a steady interval from a thread of its own, so that no system call of the
 * host is interrupted. */
#pragma once

#include "core/base/status.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>

typedef struct {
    int64_t period;
    void (*beat)(void);
    pthread_t thread;
    sem_t stop;
} Metronome;

/* The caller has set the first two fields. A forked child has no thread, and may start again. */
Status metronome_start(Metronome *metronome);

void metronome_stop(Metronome *metronome);
