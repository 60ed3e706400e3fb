/* See core/os/thread.h and worker.h. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef pthread_once_t Once;
#define ONCE_INIT PTHREAD_ONCE_INIT

typedef pthread_key_t ThreadKey;

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t change;
    bool is_woken;
} SystemWorker;
