/* The locks that the whole process shares, and what a forked child must put right.
 *
 * A fork waits for all of these locks, so the data that they protect is consistent in the child. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A thread that needs several takes them in this order. */
typedef enum {
    LOCK_FOLLOWERS,
    LOCK_STANDING_FEED,
    LOCK_SAMPLERS,
    LOCK_SIGNAL_SLOTS,
    LOCK_REGISTRY,
    LOCK_COUNT,
} ProcessLock;

void process_lock(ProcessLock lock);
void process_unlock(ProcessLock lock);

/* Gives up after a second. For a signal handler, which may have interrupted the lock's holder. */
bool process_lock_soon(ProcessLock lock);

/* A child takes these steps in this order, with its one thread and no lock held. */
typedef enum {
    AFTER_FORK_REGISTRY,
    AFTER_FORK_RUNTIMES,
    AFTER_FORK_UNWINDER,
    AFTER_FORK_SIGNAL_SLOTS,
    AFTER_FORK_DUMP_TRIGGER,
    AFTER_FORK_FOLLOWERS,
    AFTER_FORK_COUNT,
} AfterFork;

/* May be repeated. */
void process_after_fork(AfterFork step, void (*in_child)(void));

/* Like fork, but the host cannot notice: its fork handlers do not run, and it gets no SIGCHLD. So
 * malloc's locks are not taken either, and the child may find one held for ever. */
pid_t process_fork_quietly(void);
