/* See core/os/thread.h and worker.h. It spares other folders the macros of windows.h. */
#pragma once

/* An INIT_ONCE. */
typedef struct {
    void *state;
} Once;
#define ONCE_INIT                                                                                  \
    { 0 }

typedef unsigned long ThreadKey;

/* All but the last are handles. */
typedef struct {
    void *thread;
    void *timer;
    void *wake;
    void *done;
    void *ticket;
} SystemWorker;
