/* The locks that the whole process shares, and what a forked child must put right.
 *
 * A fork waits for all of these locks, so the data that they protect is consistent in the child. */
#pragma once

#include <stdbool.h>

/* A thread that needs several takes them in this order. */
typedef enum {
    LOCK_FOLLOWERS,
    LOCK_STANDING_FEED,
    LOCK_SAMPLERS,
    LOCK_TICKERS,
    LOCK_REGISTRY,
    LOCK_COUNT,
} ProcessLock;

void process_lock(ProcessLock lock);
bool process_try_lock(ProcessLock lock);
void process_unlock(ProcessLock lock);

/* Gives up after a second. For a signal handler, which may have interrupted the lock's holder. */
bool process_lock_soon(ProcessLock lock);

/* A child takes these steps in this order, with its one thread and no lock held. */
typedef enum {
    AFTER_FORK_REGISTRY,
    AFTER_FORK_RUNTIMES,
    AFTER_FORK_UNWINDER,
    AFTER_FORK_TICKERS,
    AFTER_FORK_DUMP_TRIGGER,
    AFTER_FORK_FOLLOWERS,
    AFTER_FORK_COUNT,
} AfterFork;

/* May be repeated. */
void process_after_fork(AfterFork step, void (*in_child)(void));

/* For a child that was made without fork, by a thread that held every lock. */
void process_enter_child(void);
