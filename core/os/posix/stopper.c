/* Stops a thread with a signal. All that handle_signal reaches runs in the signal handler: no
 * locks, malloc or stdio.
 *
 * A signal can "break" a wait: make a blocking call fail with EINTR. So the cpu clock sends one
 * only to a thread that it sees running, and the wall clock one to each wait that it can tell from
 * the last. */
#include "core/os/portable/stopper.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/posix/cpu_clock.h"
#include "core/os/process_locks.h"
#include "core/os/thread.h"
#include "core/os/ticker.h"
#include "core/os/unix/signal_chain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAUSE (20 * NS_PER_MICROSECOND)
#define LEAST_STEP NS_PER_MILLISECOND
#define LONGEST_STEP (20 * NS_PER_MILLISECOND)

/* A thread that computes for longer after its wait was broken has not merely retried it. */
#define LONGEST_RETRY (200 * NS_PER_MICROSECOND)

/* One that computes for so long without taking its signal has blocked it, or lost it. */
#define LONGEST_DELIVERY (5 * NS_PER_MILLISECOND)

/* A signal is lost if it meets another, such as that of a second copy of this library. So it is
 * sent again, but only a few times, since a host that has taken the signal over gets them all. */
#define BETWEEN_RESENDINGS NS_PER_MILLISECOND
enum { MOST_RESENDINGS = 8 };

/* A loop that retries its wait with the full timeout would never end if every wait were broken. So
 * the next wait is "spared": taken for one more of the same, and left alone. It may be another
 * wait, though, so it is spared only for a while, and twice as long each time. */
enum { MOST_BREAKS_IN_A_ROW = 9 };
#define FIRST_SPARING (2 * NS_PER_MILLISECOND)

enum { FURTHER_PAUSES = 3 };

enum { STOPPERS_PER_THREAD = 4, NONE = -1 };

typedef struct {
    _Atomic(Stopper *) stoppers[STOPPERS_PER_THREAD];
    atomic_bool in_handler;
    atomic_bool is_signalled;
    atomic_int resendings;
} ThreadStoppers;

struct Stopper {
    Ticker *ticker;
    ThreadStoppers *siblings;
    pthread_t thread;
    CpuClock clock;
    int64_t cpu_at_visit;
    int64_t read_at; /* monotonic, as is the next */
    int64_t moved_at;
    _Atomic int64_t cpu_at_signal;
    _Atomic int64_t cpu_at_answer; /* after the tick, which may itself take long */
    _Atomic int64_t answered_at;
    atomic_bool is_asked; /* a signal is on its way */
    atomic_bool has_lost_tick;

    atomic_bool in_wait;         /* the last signal was for a wait, which may not have ended */
    _Atomic int64_t cpu_in_wait; /* once the thread has gone back to it, or NONE */
    atomic_uint breaks_in_a_row;
    int64_t sparing;         /* how long a wait is spared */
    int64_t cpu_when_spared; /* or NONE */
};

static _Atomic int64_t clock_step; /* 0 unless CPU clocks have been seen to move in steps */
static ThreadKey key;
static atomic_bool has_key;
static void handle_signal(int number, siginfo_t *signal, void *context);
static SignalChain chain = {TICK_SIGNAL, handle_signal};

int64_t stopper_cpu_time(const Stopper *stopper) {
    return cpu_clock_read(stopper->clock);
}

bool stopper_is_held_off(const Stopper *stopper) {
    return stopper->is_asked &&
           stopper_cpu_time(stopper) - stopper->cpu_at_signal > LONGEST_DELIVERY + clock_step;
}

static void end_wait(Stopper *stopper) {
    if (!atomic_exchange(&stopper->in_wait, false))
        return;
    bool is_at_the_break = clock_monotonic() - stopper->answered_at < LONGEST_RETRY;
    stopper->breaks_in_a_row = is_at_the_break ? stopper->breaks_in_a_row + 1 : 0;
}

/* Takes the ticks that were asked for. A host may unblock the signal only while it waits, as ppoll
 * can. Every signal would then break a wait, so the stoppers stay marked as asked, which stops them
 * from sending more. */
static void answer(ThreadStoppers *here, const ucontext_t *context) {
    bool stays_blocked = sigismember(&context->uc_sigmask, TICK_SIGNAL) == 1;
    here->resendings = stays_blocked ? MOST_RESENDINGS : 0;
    for (size_t i = 0; i < STOPPERS_PER_THREAD; i++) {
        Stopper *each = here->stoppers[i];
        if (!each || !each->is_asked)
            continue;
        Stop stop = {context,
                     stopper_cpu_time(each),
                     each->in_wait,
                     each->in_wait,
                     stays_blocked || stopper_is_held_off(each),
                     atomic_exchange(&each->has_lost_tick, false)};
        WaitFinding finding = ticker_on_stop(each->ticker, stop);
        each->cpu_at_answer = stopper_cpu_time(each);
        each->answered_at = clock_monotonic();
        if (finding == WAIT_NOT_FOUND)
            end_wait(each);
        each->is_asked = stays_blocked;
    }
}

static void handle_signal(int number, siginfo_t *signal, void *context) {
    (void)number;
    int saved_errno = errno;
    ThreadStoppers *here = thread_key_get(key);
    bool is_ours = here && atomic_exchange(&here->is_signalled, false);
    if (is_ours && context && !atomic_exchange(&here->in_handler, true)) {
        /* A thread that was cancelled in here would keep its locks. */
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        answer(here, context);
        here->in_handler = false;
        pthread_setcancelstate(cancel_state, NULL);
    }
    errno = saved_errno;
    if (!is_ours)
        signal_chain_pass_on(&chain, signal, context);
}

int64_t cpu_clock_resolution(void) {
    return clock_step;
}

bool tickers_can_tell_waits(void) {
    return SYSTEM_SAYS_WHO_RUNS || !clock_step;
}

/* Some systems bring the clock of a running thread up to date only now and then. That shows when it
 * moves by more than the time that has passed. Returns whether it has moved. */
static bool read_clock(Stopper *stopper) {
    int64_t now = clock_monotonic();
    int64_t moved = stopper_cpu_time(stopper) - stopper->cpu_at_visit;
    if (moved > clock_monotonic() - stopper->read_at + LEAST_STEP)
        clock_step = larger(clock_step, smaller(moved, LONGEST_STEP));
    stopper->cpu_at_visit += moved;
    stopper->read_at = now;
    stopper->moved_at = moved ? now : stopper->moved_at;
    return moved;
}

/* Leaves the processor free for a moment, and tells whether the thread used most of that. The
 * worker's own time does not count: on a virtual machine, it can be as long as the pause. */
static bool runs_in_a_pause(Stopper *stopper) {
    int64_t began = stopper->read_at;
    int64_t before = stopper->cpu_at_visit;
    int64_t own_before = cpu_clock_of_this_thread();
    nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
    read_clock(stopper);
    int64_t left_free = stopper->read_at - began - (cpu_clock_of_this_thread() - own_before);
    return stopper->cpu_at_visit - before > larger(left_free, PAUSE) / 2;
}

/* For a thread that ran until the worker came. It may be on its way to another processor, or have
 * lost its own to a third thread. It may also have begun to wait, so it is not yet signalled. */
static bool gets_a_processor_soon(Stopper *stopper) {
    for (int i = 0; i < FURTHER_PAUSES; i++) {
        if (runs_in_a_pause(stopper))
            return true;
    }
    stopper->has_lost_tick = true;
    return false;
}

/* A thread that the worker has just preempted stands still too. */
static bool is_running(Stopper *stopper) {
    int64_t last_read_at = stopper->read_at;
    int64_t last_cpu = stopper->cpu_at_visit;
    bool has_moved = read_clock(stopper);
    if (SYSTEM_SAYS_WHO_RUNS)
        return cpu_clock_is_running(stopper->clock);
    if (clock_step)
        return stopper->read_at - stopper->moved_at <= clock_step + LEAST_STEP;
    int64_t gap = stopper->read_at - last_read_at;
    bool has_filled_gap = stopper->cpu_at_visit - last_cpu > gap - gap / 16;
    if (has_moved && (read_clock(stopper) || runs_in_a_pause(stopper)))
        return true;
    return has_filled_gap && gets_a_processor_soon(stopper);
}

/* A thread that goes back to sleep at once has retried its wait, and is left to finish it. */
static bool is_in_same_wait(Stopper *stopper) {
    int64_t cpu = stopper->cpu_at_visit;
    if (!stopper->in_wait)
        return false;
    if (stopper->cpu_in_wait == cpu) {
        stopper->breaks_in_a_row = 0;
        stopper->sparing = FIRST_SPARING;
    } else if (stopper->cpu_in_wait == NONE && cpu - stopper->cpu_at_answer < LONGEST_RETRY) {
        stopper->cpu_in_wait = cpu;
    }
    return stopper->cpu_in_wait == cpu;
}

static bool spares_wait(Stopper *stopper) {
    if (stopper->cpu_when_spared != NONE && stopper->cpu_when_spared != stopper->cpu_at_visit)
        stopper->breaks_in_a_row = 0;
    bool is_due = stopper->breaks_in_a_row >= MOST_BREAKS_IN_A_ROW;
    bool spares = is_due && stopper->read_at - stopper->moved_at < stopper->sparing;
    stopper->sparing *= is_due && !spares ? 2 : 1;
    stopper->cpu_when_spared = spares ? stopper->cpu_at_visit : NONE;
    return spares;
}

void stopper_wait_ended(Stopper *stopper) {
    if (!stopper->is_asked)
        end_wait(stopper);
}

static void send_signal(Stopper *stopper, bool is_waiting) {
    /* If nothing has reported the end of the last wait, it may have ended at the break. */
    stopper->breaks_in_a_row += stopper->in_wait && stopper->cpu_in_wait == NONE;
    stopper->in_wait = is_waiting;
    stopper->cpu_in_wait = NONE;
    stopper->cpu_at_signal = stopper->cpu_at_visit;
    stopper->is_asked = true;
    if (!atomic_exchange(&stopper->siblings->is_signalled, true))
        pthread_kill(stopper->thread, TICK_SIGNAL);
}

static void resend_if_lost(const Stopper *stopper) {
    ThreadStoppers *siblings = stopper->siblings;
    int64_t patience = (siblings->resendings + 1) * BETWEEN_RESENDINGS + clock_step;
    if (siblings->resendings < MOST_RESENDINGS && siblings->is_signalled &&
        stopper_cpu_time(stopper) - stopper->cpu_at_signal > patience) {
        siblings->resendings++;
        pthread_kill(stopper->thread, TICK_SIGNAL);
    }
}

bool stopper_visit(Stopper *stopper, bool wall) {
    if (stopper->is_asked) {
        resend_if_lost(stopper);
        return stopper->in_wait;
    }
    bool is_waiting = !is_running(stopper);
    if (wall && is_waiting && (is_in_same_wait(stopper) || spares_wait(stopper)))
        ticker_on_same_wait(stopper->ticker);
    else if (wall || !is_waiting)
        send_signal(stopper, is_waiting);
    return is_waiting;
}

void stoppers_begin_round(void) {
}

void stoppers_end_round(void) {
}

static bool is_blocked(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, TICK_SIGNAL) == 1;
}

/* The host's handler may need its sigaltstack, or count on a signal to break a wait. */
static int handler_flags(void) {
    return signal_chain_displaced_a_handler(&chain)
               ? chain.hosts.sa_flags & (SA_ONSTACK | SA_RESTART)
               : SA_RESTART;
}

/* Also takes up the calling thread's stoppers again, if they have given up. */
static Status install_handler(void) {
    Status status = signal_chain_install(&chain, handler_flags);
    ThreadStoppers *here = thread_key_get(key);
    if (!status && here && here->resendings == MOST_RESENDINGS) {
        here->is_signalled = true;
        pthread_kill(pthread_self(), TICK_SIGNAL);
    }
    return status;
}

void tickers_recover(void) {
    if (has_key && signal_chain_owner(&chain) != SIGNAL_HOSTS && !is_blocked())
        install_handler();
}

static void end_thread(void *stoppers) {
    ThreadStoppers *here = stoppers;
    process_lock(LOCK_TICKERS);
    for (size_t i = 0; i < STOPPERS_PER_THREAD; i++) {
        if (here->stoppers[i])
            ticker_on_thread_end(here->stoppers[i]->ticker);
    }
    tickers_end_idle_worker();
    process_unlock(LOCK_TICKERS);
    free(here);
}

static void make_key(void) {
    has_key = thread_key_make(&key, end_thread) == STATUS_OK;
}

static Status find_siblings(ThreadStoppers **siblings) {
    static Once once = ONCE_INIT;
    run_once(&once, make_key);
    if (!has_key)
        return EAGAIN;
    *siblings = thread_key_get(key);
    if (*siblings)
        return STATUS_OK;
    *siblings = calloc(1, sizeof **siblings);
    Status status = *siblings ? thread_key_set(key, *siblings) : ENOMEM;
    if (status)
        free(*siblings);
    return status;
}

static _Atomic(Stopper *) *place_of(ThreadStoppers *siblings, const Stopper *stopper) {
    for (size_t i = 0; i < STOPPERS_PER_THREAD; i++) {
        if (siblings->stoppers[i] == stopper)
            return &siblings->stoppers[i];
    }
    return NULL;
}

Status stopper_open(Ticker *ticker, Stopper **stopper) {
    Stopper opened = {ticker, .thread = pthread_self(), .sparing = FIRST_SPARING,
                      .cpu_when_spared = NONE};
    Status status = is_blocked() ? STATUS_SIGNAL_BLOCKED : find_siblings(&opened.siblings);
    status = status ? status : cpu_clock_open(&opened.clock);
    status = status ? status : install_handler();
    if (status)
        return status;
    _Atomic(Stopper *) *place = place_of(opened.siblings, NULL);
    if (!place)
        return STATUS_TOO_MANY_TIMERS;
    *stopper = malloc(sizeof opened);
    if (!*stopper)
        return ENOMEM;
    *place = memcpy(*stopper, &opened, sizeof opened);
    return STATUS_OK;
}

/* A forked child has no signal on its way, and no other thread. */
void stopper_close(Stopper *stopper, bool forked) {
    ThreadStoppers *siblings = stopper->siblings;
    *place_of(siblings, stopper) = NULL;
    if (forked)
        siblings->is_signalled = siblings->in_handler = false;
    while (siblings->in_handler && !pthread_equal(stopper->thread, pthread_self()))
        thread_yield();
    free(stopper);
}
