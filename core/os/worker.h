/* A thread of our own, which mostly sleeps. None of the host's signals go to it. */
#pragma once

#include "core/os/thread.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct Worker Worker;
struct Worker {
    void (*run)(Worker *worker); /* returns once worker_sleep gives false */
    atomic_bool must_stop;
    SystemWorker system;
};

/* A forked child has no such thread, and may start one again. */
Status worker_start(Worker *worker, void (*run)(Worker *worker));

/* For the worker: sleeps until that monotonic time, or until it is woken. */
bool worker_sleep(Worker *worker, int64_t until);

/* For a worker that has to be on time while every processor is busy. The system may refuse. */
void worker_raise_priority(void);

void worker_wake(Worker *worker);

/* Waits until `run` is over, or will never begin. */
void worker_stop(Worker *worker);
