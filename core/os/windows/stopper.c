/* Stops a thread by suspending it, which interrupts none of its calls. It may hold any lock, so
 * until it is resumed the rules of a signal handler apply. */
#include "core/os/portable/stopper.h"

#include "core/base/units.h"
#include "core/os/machine.h"
#include "core/os/ticker.h"
#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>

/* Suspending a thread that waits makes it use a little CPU time, but less than this. */
#define LEAST_WORK (20 * NS_PER_MICROSECOND)

/* ntdll exports these, though no header has them. */
void NTAPI RtlAcquirePebLock(void);
void NTAPI RtlReleasePebLock(void);

struct Stopper {
    Ticker *ticker;
    HANDLE handle; /* also keeps the id from being used again */
    DWORD thread;
    const NT_TIB *block;
    int64_t cpu_at_visit;
};

Status stopper_open(Ticker *ticker, Stopper **stopper) {
    enum { RIGHTS = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION };
    HANDLE handle = OpenThread(RIGHTS | SYNCHRONIZE, FALSE, GetCurrentThreadId());
    if (!handle)
        return last_error();
    *stopper = malloc(sizeof **stopper);
    if (!*stopper) {
        CloseHandle(handle);
        return ENOMEM;
    }
    **stopper =
        (Stopper){ticker, handle, GetCurrentThreadId(), own_thread_block(), cpu_clock_of(handle)};
    return STATUS_OK;
}

void stopper_close(Stopper *stopper, bool forked) {
    (void)forked;
    CloseHandle(stopper->handle);
    free(stopper);
}

/* ExitProcess ends the other threads while it holds this lock. Without it, the worker could be
 * ended between suspending the exiting thread and resuming it. The lock also makes two copies of
 * lprof take turns. */
void stoppers_begin_round(void) {
    RtlAcquirePebLock();
}

void stoppers_end_round(void) {
    RtlReleasePebLock();
}

/* Each system call has a stub, which returns straight after it. Windows uses the instruction
 * `syscall`, and Wine a call through a fixed address. */
static bool is_in_system_call(const CONTEXT *registers) {
    static const uint8_t SYSCALL[] = {0x0F, 0x05, 0xC3};
    static const uint8_t CALL[] = {0xFF, 0x14, 0x25, 0x00, 0x10, 0xFE, 0x7F, 0xC3};
    const uint8_t *end = (const uint8_t *)registers->Rip + 1;
    return registers->Rip % SMALLEST_PAGE >= sizeof CALL &&
           machine_probe((const void *)(registers->Rip & -sizeof(uint32_t)), 0) !=
               PROBE_UNREADABLE &&
           (memcmp(end - sizeof SYSCALL, SYSCALL, sizeof SYSCALL) == 0 ||
            memcmp(end - sizeof CALL, CALL, sizeof CALL) == 0);
}

/* The clock is read before the thread is suspended, since Wine's takes a lock. */
static bool may_have_worked(Stopper *stopper) {
    int64_t before = stopper->cpu_at_visit;
    stopper->cpu_at_visit = stopper_cpu_time(stopper);
    return cpu_clock_resolution() || stopper->cpu_at_visit - before > LEAST_WORK;
}

/* Returns whether the thread was waiting. It has stopped only once GetThreadContext returns. */
static bool take_tick(const Stopper *stopper) {
    DWORD wanted = CONTEXT_CONTROL;
    wanted |= CONTEXT_INTEGER;
    SuspendedThread stopped = {{.ContextFlags = wanted}, stopper->thread, stopper->block};
    if (SuspendThread(stopper->handle) == (DWORD)-1)
        return false;
    bool has_stopped = GetThreadContext(stopper->handle, &stopped.registers);
    bool is_waiting = has_stopped && is_in_system_call(&stopped.registers);
    if (has_stopped)
        ticker_on_stop(stopper->ticker, (Stop){&stopped, stopper->cpu_at_visit, is_waiting});
    ResumeThread(stopper->handle);
    return is_waiting;
}

bool stopper_visit(Stopper *stopper, bool wall) {
    if (WaitForSingleObject(stopper->handle, 0) != WAIT_OBJECT_0)
        return !(wall || may_have_worked(stopper)) || take_tick(stopper);
    ticker_on_thread_end(stopper->ticker);
    return false;
}

int64_t stopper_cpu_time(const Stopper *stopper) {
    return cpu_clock_of(stopper->handle);
}

/* A host cannot keep a thread from being suspended, and ticks go on while a thread waits. */
bool stopper_is_held_off(const Stopper *stopper) {
    (void)stopper;
    return false;
}

void stopper_wait_ended(Stopper *stopper) {
    (void)stopper;
}

void tickers_recover(void) {
}

bool tickers_can_tell_waits(void) {
    return true;
}
