#include "core/os/metronome.h"

#include "core/os/clock.h"

#include <stddef.h>

static void keep_time(Worker *worker) {
    const Metronome *metronome = (Metronome *)((char *)worker - offsetof(Metronome, worker));
    for (int64_t next = clock_monotonic() + metronome->period; worker_sleep(worker, next);) {
        int64_t late = clock_monotonic() - next;
        if (late < 0)
            continue;
        metronome->beat();
        next += (late / metronome->period + 1) * metronome->period;
    }
}

Status metronome_start(Metronome *metronome) {
    return worker_start(&metronome->worker, keep_time);
}

void metronome_stop(Metronome *metronome) {
    worker_stop(&metronome->worker);
}
