#include "core/os/process_locks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static pthread_mutex_t locks[LOCK_COUNT];
static void (*_Atomic steps[AFTER_FORK_COUNT])(void);

static void lock_all(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++)
        pthread_mutex_lock(&locks[lock]);
}

static void unlock_all(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++)
        pthread_mutex_unlock(&locks[lock]);
}

void process_enter_child(void) {
    unlock_all();
    for (AfterFork step = 0; step < AFTER_FORK_COUNT; step++) {
        if (steps[step])
            steps[step]();
    }
}

static void set_up(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++)
        pthread_mutex_init(&locks[lock], NULL);
    pthread_atfork(lock_all, unlock_all, process_enter_child);
}

static void set_up_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
}

void process_lock(ProcessLock lock) {
    set_up_once();
    pthread_mutex_lock(&locks[lock]);
}

void process_unlock(ProcessLock lock) {
    pthread_mutex_unlock(&locks[lock]);
}

void process_after_fork(AfterFork step, void (*in_child)(void)) {
    set_up_once();
    steps[step] = in_child;
}

bool process_try_lock(ProcessLock lock) {
    set_up_once();
    return pthread_mutex_trylock(&locks[lock]) == 0;
}

bool process_lock_soon(ProcessLock lock) {
    enum { TRIES = 5000, NS_BETWEEN_TRIES = 150000 };
    int cancel_state; /* the caller may hold other locks */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int tries = 0;
    for (; tries < TRIES && !process_try_lock(lock); tries++)
        nanosleep(&(struct timespec){.tv_nsec = NS_BETWEEN_TRIES}, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    return tries < TRIES;
}
