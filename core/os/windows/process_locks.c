#include "core/os/process_locks.h"

#include "core/os/windows/win32.h"

static SRWLOCK locks[LOCK_COUNT];

void process_lock(ProcessLock lock) {
    AcquireSRWLockExclusive(&locks[lock]);
}

bool process_try_lock(ProcessLock lock) {
    return TryAcquireSRWLockExclusive(&locks[lock]);
}

void process_unlock(ProcessLock lock) {
    ReleaseSRWLockExclusive(&locks[lock]);
}
