/* Calls a function at a steady interval from a thread of its own, so that no system call of the
 * host is interrupted. */
#pragma once

#include "core/os/worker.h"

typedef struct {
    int64_t period;
    void (*beat)(void);
    Worker worker;
} Metronome;

/* The caller has set the first two fields. A forked child has no thread, and may start again. */
Status metronome_start(Metronome *metronome);

void metronome_stop(Metronome *metronome);
