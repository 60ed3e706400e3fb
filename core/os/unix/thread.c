#include "core/os/thread.h"

#include "core/os/machine.h"

#include <errno.h>
#include <sched.h>

ThreadId thread_self(void) {
    return (ThreadId)pthread_self();
}

void thread_yield(void) {
    sched_yield();
}

void run_once(Once *once, void (*job)(void)) {
    pthread_once(once, job);
}

Status thread_key_make(ThreadKey *key, void (*release)(void *value)) {
    return pthread_key_create(key, release);
}

void *thread_key_get(ThreadKey key) {
    return pthread_getspecific(key);
}

Status thread_key_set(ThreadKey key, void *value) {
    return pthread_setspecific(key, value);
}

/* A signal stops the thread that its handler runs on. */
ThreadId machine_stopped_thread(const void *stop_context) {
    (void)stop_context;
    return thread_self();
}

LastErrors thread_last_errors(void) {
    return (LastErrors){errno};
}

void thread_restore_errors(LastErrors errors) {
    errno = errors.number;
}
