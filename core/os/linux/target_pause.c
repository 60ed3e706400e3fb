#include "core/os/target_pause.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/target_proc.h"
#include "core/os/target_threads.h"
#include "core/os/unix/clock_ids.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define BETWEEN_LOOKS (50 * NS_PER_MICROSECOND)
#define BETWEEN_REAPINGS (20 * NS_PER_MILLISECOND)
#define LONGEST_WAIT_FOR_A_STOP (2 * NS_PER_SECOND)

/* What waitid gives for a stop that we have asked for. */
enum { INTERRUPTED = SIGTRAP | PTRACE_EVENT_STOP << 8 };

typedef struct {
    pid_t id;
    bool left_alone;
    int stop;       /* why it has stopped, or 0 */
    uint32_t usage; /* of one that is left alone */
} Held;

typedef struct {
    Target *target;
    Pause *pause;
    VEC(Held) threads;
    Map seen;
    Status status;
} Tracer;

/* Changes whenever the thread runs. */
static uint32_t usage_digest(const Target *target, pid_t thread) {
    ThreadUsage usage = target_thread_usage(target, thread);
    bool asleep = target_thread_activity(target, thread).state != THREAD_RUNNING;
    return asleep ? (uint32_t)hash_word((uint64_t)usage.cpu_time, (uint64_t)usage.runs) / 2 + 1 : 0;
}

Status sleepers_note(const Target *target, Sleepers *sleepers) {
    for (size_t i = 0; i < target->threads.count; i++) {
        pid_t thread = target->threads.items[i].id;
        if (!map_put(sleepers, (uint64_t)thread, usage_digest(target, thread)))
            return ENOMEM;
    }
    return STATUS_OK;
}

static bool is_our_child(const Target *target, pid_t thread) {
    char text[1024];
    return thread == target->process && proc_read(target->directory, "stat", text, sizeof text) &&
           strtol(proc_stat_field(text, STAT_PARENT), NULL, 10) == getpid();
}

/* WNOWAIT leaves a signal with the thread, for the case that we are killed. A thread that has ended
 * must be waited for, or its parent would never learn of it. */
static void interrupt(const Target *target, Held *thread) {
    int64_t began = clock_monotonic();
    siginfo_t event = {0};
    ptrace(PTRACE_INTERRUPT, thread->id, NULL, NULL);
    while (waitid(P_PID, (id_t)thread->id, &event,
                  WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           !event.si_pid && clock_monotonic() - began < LONGEST_WAIT_FOR_A_STOP)
        sched_yield();
    thread->stop = event.si_code == CLD_TRAPPED ? event.si_status : 0;
    if (event.si_pid && !thread->stop && !is_our_child(target, thread->id))
        waitid(P_PID, (id_t)thread->id, &event, WEXITED | WNOHANG | __WALL);
}

/* Lets the thread run on until it stops with a shallow C stack. Lua allocates in functions that its
 * main loop calls, so the heap is then likely to be consistent. */
static void seek_shallow_point(const Tracer *tracer, Held *thread) {
    enum { TRIES_FOR_EACH_LOOK = 8 };
    size_t looks = tracer->pause->looks;
    uintptr_t shallowest = 0;
    for (size_t tries = 0; thread->stop == INTERRUPTED && tries < looks * TRIES_FOR_EACH_LOOK;
         tries++) {
        ThreadStop stop = target_thread_stop(tracer->target, thread->id);
        if (stop.in_system_call || (tries >= looks && stop.stack_pointer >= shallowest))
            return;
        shallowest = stop.stack_pointer > shallowest ? stop.stack_pointer : shallowest;
        ptrace(PTRACE_CONT, thread->id, NULL, NULL);
        sleep_until(clock_monotonic() + BETWEEN_LOOKS);
        interrupt(tracer->target, thread);
    }
}

/* A thread that is ending cannot be traced, and one that is stuck in the kernel does not stop. Both
 * are as good as asleep. */
static void hold(Tracer *tracer, pid_t id) {
    if (!map_put(&tracer->seen, (uint64_t)id, 0) || !VEC_PUSH(&tracer->threads, (Held){id})) {
        tracer->status = ENOMEM;
        return;
    }
    Held *thread = &tracer->threads.items[tracer->threads.count - 1];
    thread->usage = usage_digest(tracer->target, id);
    thread->left_alone =
        thread->usage && thread->usage == map_get(tracer->pause->sleepers, (uint64_t)id);
    bool has_ended = id == tracer->target->process && id != tracer->target->living_thread;
    if (thread->left_alone || has_ended)
        return;
    if (ptrace(PTRACE_SEIZE, id, NULL, NULL) != 0) {
        if (errno == EPERM && (id == tracer->target->process || !tracer->pause->stopped_any))
            tracer->status = STATUS_ALREADY_TRACED;
        return;
    }
    tracer->pause->stopped_any = true;
    interrupt(tracer->target, thread);
    seek_shallow_point(tracer, thread);
}

/* Repeats until no new thread appears, since one that is not yet held may start another. */
static void hold_all(Tracer *tracer) {
    enum { MOST_ROUNDS = 100 };
    size_t held = SIZE_MAX;
    for (int round = 0; !tracer->status && held != tracer->threads.count && round < MOST_ROUNDS;
         round++) {
        held = tracer->threads.count;
        tracer->status = target_refresh(tracer->target);
        for (size_t i = 0; i < tracer->target->threads.count && !tracer->status; i++) {
            if (map_get(&tracer->seen, (uint64_t)tracer->target->threads.items[i].id) == NO_ID)
                hold(tracer, tracer->target->threads.items[i].id);
        }
    }
}

static void note_registers(Target *target) {
    for (size_t i = 0; i < target->threads.count; i++) {
        elf_gregset_t saved;
        if (ptrace(PTRACE_GETREGSET, target->threads.items[i].id, (void *)NT_PRSTATUS,
                   &(struct iovec){saved, sizeof saved}) == 0)
            registers_copy_saved(saved, target->threads.items[i].registers);
    }
}

static void release_all(Tracer *tracer) {
    for (size_t i = 0; i < tracer->threads.count; i++) {
        const Held *thread = &tracer->threads.items[i];
        bool is_for_a_signal = thread->stop < NSIG;
        intptr_t signal = is_for_a_signal ? thread->stop : 0;
        if (thread->stop)
            ptrace(PTRACE_DETACH, thread->id, NULL, (void *)signal);
    }
}

/* The end of this thread releases any that did not stop in time. */
static void *trace(void *context) {
    Tracer *tracer = context;
    hold_all(tracer);
    note_registers(tracer->target);
    if (!tracer->status)
        tracer->pause->job(tracer->pause->context);
    for (size_t i = 0; i < tracer->threads.count; i++) {
        const Held *thread = &tracer->threads.items[i];
        tracer->pause->disturbed |=
            thread->left_alone && thread->usage != usage_digest(tracer->target, thread->id);
    }
    release_all(tracer);
    return NULL;
}

/* A thread that calls exec kills the others, and waits until we have reaped those that we hold. The
 * tracer may meanwhile be waiting for that exec. */
static void reap_ended_threads(const Target *target) {
    Ids threads = {0};
    proc_list_numbers(target->directory, "task", &threads);
    for (size_t i = 0; i < threads.count; i++) {
        siginfo_t event = {0};
        if ((pid_t)threads.items[i] != target->process &&
            waitid(P_PID, threads.items[i], &event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            event.si_pid && event.si_code != CLD_TRAPPED)
            waitid(P_PID, threads.items[i], &event, WEXITED | WNOHANG | __WALL);
    }
    VEC_FREE(&threads);
}

static bool joins_soon(pthread_t thread) {
    struct timespec deadline = timespec_from_nanoseconds(clock_calendar() + BETWEEN_REAPINGS);
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

/* Ctrl-Z must wait, since the target would stay paused for as long as we are. */
Status target_pause(Target *target, Pause *pause) {
    Tracer tracer = {target, pause};
    sigset_t stops;
    sigset_t mask;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &mask);
    pthread_t thread;
    Status status = pthread_create(&thread, NULL, trace, &tracer);
    while (!status && !joins_soon(thread))
        reap_ended_threads(target);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    VEC_FREE(&tracer.threads);
    map_free(&tracer.seen);
    return status ? status : tracer.status;
}
