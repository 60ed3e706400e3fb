/* The OS threads of this process. */
#pragma once

#include "core/base/status.h"
#include "core/os/system.h"
#include "system_threads.h"

#include <stdint.h>

/* Never 0. It may be used again once its thread has ended. */
typedef uintptr_t ThreadId;

/* These two are safe in a signal handler. */
ThreadId thread_self(void);
void thread_yield(void);

/* `once` starts as ONCE_INIT. Other callers wait until `job` has returned. */
void run_once(Once *once, void (*job)(void));

/* A key has a pointer for each thread, at first NULL. `release` gets any other as the thread ends.
 */
Status thread_key_make(ThreadKey *key, void (*release)(void *value));
void *thread_key_get(ThreadKey key);
Status thread_key_set(ThreadKey key, void *value);

/* errno, and whatever else the system keeps a thread's last error in. */
typedef struct {
    int number;
    unsigned long systems;
} LastErrors;

LastErrors thread_last_errors(void);
void thread_restore_errors(LastErrors errors);
