#include "core/os/thread.h"

#include "core/os/windows/win32.h"

#include <errno.h>

ThreadId thread_self(void) {
    return GetCurrentThreadId();
}

void thread_yield(void) {
    SwitchToThread();
}

static BOOL CALLBACK run_job(INIT_ONCE *once, void *job, void **unused) {
    (void)once, (void)unused;
    ((void (*)(void))job)();
    return TRUE;
}

void run_once(Once *once, void (*job)(void)) {
    InitOnceExecuteOnce((INIT_ONCE *)once, run_job, (void *)job, NULL);
}

/* Only fiber-local storage calls back. So where a host has fibers, each has a value. */
Status thread_key_make(ThreadKey *key, void (*release)(void *value)) {
    *key = FlsAlloc(release);
    return *key == FLS_OUT_OF_INDEXES ? EAGAIN : STATUS_OK;
}

void *thread_key_get(ThreadKey key) {
    return FlsGetValue(key);
}

Status thread_key_set(ThreadKey key, void *value) {
    return FlsSetValue(key, value) ? STATUS_OK : ENOMEM;
}

LastErrors thread_last_errors(void) {
    DWORD systems = GetLastError();
    return (LastErrors){errno, systems};
}

void thread_restore_errors(LastErrors errors) {
    errno = errors.number;
    SetLastError(errors.systems);
}
