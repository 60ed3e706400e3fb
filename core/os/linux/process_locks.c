#include "core/os/process_locks.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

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

static void enter_child(void) {
    unlock_all();
    for (AfterFork step = 0; step < AFTER_FORK_COUNT; step++) {
        if (steps[step])
            steps[step]();
    }
}

static void set_up(void) {
    for (ProcessLock lock = 0; lock < LOCK_COUNT; lock++)
        pthread_mutex_init(&locks[lock], NULL);
    pthread_atfork(lock_all, unlock_all, enter_child);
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

bool process_lock_soon(ProcessLock lock) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    set_up_once();
    return pthread_mutex_timedlock(&locks[lock], &deadline) == 0;
}

pid_t process_fork_quietly(void) {
    ProcessLock held = 0;
    while (held < LOCK_COUNT && process_lock_soon(held))
        held++;
    errno = EDEADLK;
    pid_t process = held == LOCK_COUNT ? (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L) : -1;
    if (!process)
        enter_child();
    while (process && held)
        process_unlock(--held);
    return process;
}
