/* All that handle_signal reaches runs in the signal handler: no locks, malloc or stdio. */
#include "core/os/linux/signal_dispatch.h"

#include "core/base/memory.h"
#include "core/os/linux/own_signals.h"
#include "core/os/linux/registers.h"
#include "core/os/linux/system_calls.h"
#include "core/os/machine.h"
#include "core/os/process_locks.h"
#include "core/os/ticker.h"
#include "core/os/unix/signal_chain.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { SLOTS_PER_THREAD = 8, HANDLER_STACK_SIZE = 96 * 1024 };

/* A timer's signal carries an address in this struct, which identifies its slot and source. So a
 * late signal is harmless, and those of the host or of another copy of lprof are not taken for
 * ours. */
struct ThreadSlots {
    _Atomic(SignalSlot *) slots[SLOTS_PER_THREAD];
    char addresses[SLOTS_PER_THREAD][SOURCE_COUNT];
    char resent;
    atomic_bool in_handler;
    atomic_uintptr_t landing; /* where the last resent signal found the thread */
    ThreadSlots *next;

    /* The host's stack may be a small fiber's, or a small sigaltstack. */
    _Alignas(16) char stack[HANDLER_STACK_SIZE];
};

static THREAD_LOCAL ThreadSlots *own_slots;
static pthread_key_t exit_key;
static ThreadSlots *all_threads;
static void handle_signal(int number, siginfo_t *signal, void *context);
static SignalChain chain = {TICK_SIGNAL, handle_signal};
static unsigned slots_that_wake;
static atomic_uintptr_t after_unblocking; /* where in libc a signal lands once it is unblocked */

typedef struct {
    const siginfo_t *signal;
    const void *context;
    bool ours;
} Delivery;

static bool find_source(const ThreadSlots *thread, const SignalSlot *slot, const siginfo_t *signal,
                        TickSource *source) {
    if (signal->si_code == POLL_IN || signal->si_code == POLL_HUP) {
        *source = signal->si_code == POLL_IN ? SOURCE_PERF : SOURCE_PERF_LAST;
        return signal->si_fd == slot->descriptor;
    }
    uintptr_t offset = (uintptr_t)signal->si_ptr - (uintptr_t)thread->addresses[slot->index];
    *source = signal->si_code == SI_TIMER ? (TickSource)offset : SOURCE_RESENT;
    return signal->si_code == SI_TIMER ? offset < SOURCE_COUNT : signal->si_ptr == &thread->resent;
}

static void dispatch(void *context) {
    Delivery *delivery = context;
    const siginfo_t *signal = delivery->signal;
    ThreadSlots *thread = own_slots;
    int saved_errno = errno;
    delivery->ours = (signal->si_code == SI_TIMER || signal->si_code == SI_QUEUE) &&
                     (uintptr_t)signal->si_ptr - (uintptr_t)thread < sizeof *thread;
    if (delivery->ours && signal->si_code == SI_QUEUE)
        thread->landing = registers_instruction(delivery->context);
    for (size_t i = 0; i < SLOTS_PER_THREAD; i++) {
        SignalSlot *slot = thread->slots[i];
        TickSource source;
        if (slot && find_source(thread, slot, signal, &source)) {
            delivery->ours = true;
            slot->on_signal(slot, source, delivery->context);
        }
    }
    errno = saved_errno;
}

static void handle_signal(int number, siginfo_t *signal, void *context) {
    (void)number;
    ThreadSlots *thread = own_slots;
    Delivery delivery = {signal, context};
    if (thread && signal && context && !atomic_exchange(&thread->in_handler, true)) {
        /* A thread that was cancelled in here would keep its locks. */
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        call_on_stack(dispatch, &delivery, thread->stack + sizeof thread->stack);
        thread->in_handler = false;
        pthread_setcancelstate(cancel_state, NULL);
    }
    if (!delivery.ours)
        signal_chain_pass_on(&chain, signal, context);
}

static void drop_slots(ThreadSlots *thread, bool forked) {
    for (size_t i = 0; i < SLOTS_PER_THREAD; i++) {
        SignalSlot *slot = atomic_exchange(&thread->slots[i], NULL);
        if (slot) {
            slot->on_thread_gone(slot, forked);
            slots_that_wake -= slot->wakes_thread;
            slot->thread = NULL;
        }
    }
}

static void end_thread(void *slots) {
    ThreadSlots *thread = slots;
    process_lock(LOCK_TICKERS);
    drop_slots(thread, false);
    ThreadSlots **link = &all_threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    process_unlock(LOCK_TICKERS);
    own_slots = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    free(thread);
}

static void enter_forked_child(void) {
    for (ThreadSlots *thread = all_threads; thread; thread = thread->next)
        drop_slots(thread, true);
}

static void watch_process(void) {
    pthread_key_create(&exit_key, end_thread);
    process_after_fork(AFTER_FORK_TICKERS, enter_forked_child);
}

static bool is_blocked(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, TICK_SIGNAL);
}

/* Blocks the signal, sends it to this thread and unblocks it. Returns the instruction at which it
 * reached our handler, or 0 if it did not. */
static uintptr_t try_signal(void) {
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    own_slots->landing = 0;
    pthread_sigmask(SIG_BLOCK, &tick, NULL);
    tickers_resend();
    pthread_sigmask(SIG_UNBLOCK, &tick, NULL);
    return own_slots->landing;
}

/* SA_ONSTACK is set only if the host's handler had it, as Go's does, since the sigaltstack may be
 * too small even for the kernel's frame. SA_RESTART follows the host's handler too, but is forced
 * on while our own ticks can interrupt a blocking call. */
static int handler_flags(void) {
    int hosts = signal_chain_displaced_a_handler(&chain) ? chain.hosts.sa_flags : SA_RESTART;
    return (hosts & (SA_ONSTACK | SA_RESTART)) | (slots_that_wake ? SA_RESTART : 0);
}

static void count_waking_slots(int change) {
    slots_that_wake += (unsigned)change;
    if (change && signal_chain_owner(&chain) == SIGNAL_OURS)
        signal_chain_install(&chain, handler_flags);
}

/* If the host has installed a handler over ours that passes signals on to us, it is left there. */
static Status install_handler(void) {
    if (after_unblocking && signal_chain_owner(&chain) == SIGNAL_HOSTS && try_signal())
        return STATUS_OK;
    Status status = signal_chain_install(&chain, handler_flags);
    if (!status && !after_unblocking)
        after_unblocking = try_signal();
    return status;
}

bool signal_restore(void) {
    process_lock(LOCK_TICKERS);
    bool restored =
        signal_chain_owner(&chain) != SIGNAL_HOSTS && !is_blocked() && !install_handler();
    process_unlock(LOCK_TICKERS);
    return restored;
}

bool signal_was_reset(void) {
    SignalOwner owner = signal_chain_owner(&chain);
    return owner == SIGNAL_DEFAULT || owner == SIGNAL_IGNORED;
}

void tickers_recover(void) {
    if (signal_was_reset())
        signal_restore();
}

void tickers_unblock_signal(void) {
    signal_unblock(TICK_SIGNAL);
}

static Status add_thread(void) {
    ThreadSlots *thread = malloc(sizeof *thread);
    if (!thread || pthread_setspecific(exit_key, thread) != 0) {
        free(thread);
        return ENOMEM;
    }
    memset(thread, 0, offsetof(ThreadSlots, stack));
    thread->next = all_threads;
    all_threads = thread;
    atomic_signal_fence(memory_order_seq_cst);
    own_slots = thread;
    return STATUS_OK;
}

static Status add_slot(SignalSlot *slot) {
    for (slot->index = 0; slot->index < SLOTS_PER_THREAD; slot->index++) {
        if (!own_slots->slots[slot->index]) {
            slot->thread = own_slots;
            own_slots->slots[slot->index] = slot;
            count_waking_slots(slot->wakes_thread);
            return STATUS_OK;
        }
    }
    return STATUS_TOO_MANY_TIMERS;
}

Status signal_slot_open(SignalSlot *slot) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    if (is_blocked())
        return STATUS_SIGNAL_BLOCKED;
    process_lock(LOCK_TICKERS);
    Status status = own_slots ? STATUS_OK : add_thread();
    if (!status)
        status = install_handler();
    if (!status)
        status = add_slot(slot);
    process_unlock(LOCK_TICKERS);
    return status;
}

void signal_slot_close(SignalSlot *slot) {
    process_lock(LOCK_TICKERS);
    ThreadSlots *thread = slot->thread;
    if (thread) {
        thread->slots[slot->index] = NULL;
        count_waking_slots(-slot->wakes_thread);
    }
    while (thread && thread != own_slots && thread->in_handler)
        sched_yield();
    slot->thread = NULL;
    process_unlock(LOCK_TICKERS);
}

union sigval signal_slot_address(const SignalSlot *slot, TickSource source) {
    return (union sigval){.sival_ptr = &slot->thread->addresses[slot->index][source]};
}

unsigned signal_slots_open_here(void) {
    unsigned count = 0;
    for (size_t i = 0; own_slots && i < SLOTS_PER_THREAD; i++)
        count += own_slots->slots[i] != NULL;
    return count;
}

void tickers_resend(void) {
    if (own_slots)
        signal_queue_here(TICK_SIGNAL, &own_slots->resent);
}

bool signal_stays_blocked(const void *signal_context) {
    return sigismember(&((const ucontext_t *)signal_context)->uc_sigmask, TICK_SIGNAL);
}

/* The same call also only blocks signals, or only asks for the mask, as each sigsetjmp does. */
bool signal_was_held(const void *signal_context) {
    bool was_unblocked = registers_instruction(signal_context) == after_unblocking &&
                         (int)registers_syscall_argument(signal_context, 0) != SIG_BLOCK &&
                         registers_syscall_argument(signal_context, 1);
    return was_unblocked || signal_stays_blocked(signal_context);
}
