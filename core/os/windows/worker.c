#include "core/os/worker.h"

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>

/* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, from Windows 10 1803 on. Without it, a timer fires only at
 * the kernel's ticks. timeBeginPeriod would change the host's own sleeps. */
enum { HIGH_RESOLUTION = 2 };

enum { LONGEST_ENDING_MS = 100 };

/* A new thread does not begin while a DLL is being loaded, which is when a host's constructor may
 * start and stop it. So the thread and worker_stop race for a ticket, and the loser frees that. */
typedef _Atomic(Worker *) Ticket;

static DWORD WINAPI enter(void *ticket) {
    Worker *worker = atomic_exchange((Ticket *)ticket, NULL);
    if (worker) {
        worker->run(worker);
        SetEvent(worker->system.done);
    } else {
        free(ticket);
    }
    return 0;
}

static void close_handles(const SystemWorker *system) {
    const HANDLE handles[] = {system->thread, system->timer, system->wake, system->done};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (handles[i])
            CloseHandle(handles[i]);
    }
}

Status worker_start(Worker *worker, void (*run)(Worker *worker)) {
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    *worker =
        (Worker){run, .system = {NULL, timer ? timer : CreateWaitableTimerW(NULL, FALSE, NULL),
                                 CreateEventW(NULL, FALSE, FALSE, NULL),
                                 CreateEventW(NULL, TRUE, FALSE, NULL)}};
    SystemWorker *system = &worker->system;
    system->ticket = malloc(sizeof(Ticket));
    if (system->ticket && system->timer && system->wake && system->done) {
        atomic_init((Ticket *)system->ticket, worker);
        system->thread = CreateThread(NULL, 0, enter, system->ticket, 0, NULL);
    }
    if (!system->thread) {
        Status status = system->ticket ? last_error() : ENOMEM;
        free(system->ticket);
        close_handles(system);
        return status;
    }
    return STATUS_OK;
}

bool worker_sleep(Worker *worker, int64_t until) {
    const SystemWorker *system = &worker->system;
    LARGE_INTEGER from_now = {.QuadPart =
                                  -larger(until - clock_monotonic(), 0) / NS_PER_FILE_TIME - 1};
    SetWaitableTimer(system->timer, &from_now, 0, NULL, NULL, FALSE);
    WaitForMultipleObjects(2, (HANDLE[]){system->wake, system->timer}, FALSE, INFINITE);
    return !worker->must_stop;
}

void worker_raise_priority(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
}

void worker_wake(Worker *worker) {
    SetEvent(worker->system.wake);
}

/* It waits for `done`, since a thread cannot end while a DLL is being unloaded; and for the thread
 * too, since one that ExitProcess has ended never sets `done`. The thread then gets a moment to
 * end, because Wine may kill a process that exits while a thread is starting or ending. */
void worker_stop(Worker *worker) {
    const SystemWorker *system = &worker->system;
    worker->must_stop = true;
    worker_wake(worker);
    if (!atomic_exchange((Ticket *)system->ticket, NULL)) {
        WaitForMultipleObjects(2, (HANDLE[]){system->done, system->thread}, FALSE, INFINITE);
        free(system->ticket);
    }
    WaitForSingleObject(system->thread, LONGEST_ENDING_MS);
    close_handles(system);
}
