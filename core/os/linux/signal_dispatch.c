/* All that handle_signal reaches runs in the signal handler: no locks, malloc or stdio. */
#include "core/os/signal_dispatch.h"

#include "core/base/memory.h"
#include "core/os/machine.h"
#include "core/os/process.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { SLOTS_PER_THREAD = 8, HANDLER_STACK_SIZE = 96 * 1024 };

/* A signal names its slot and its source by an address in here. So a late one is harmless, and
 * neither the host's timers nor another copy's can be taken for ours. */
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
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static ThreadSlots *all_threads;
static struct sigaction hosts_action;
static unsigned slots_that_wake;
static atomic_uintptr_t after_unblocking; /* the instruction in libc where a held signal lands */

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
        thread->landing = machine_instruction(delivery->context);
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

/* A host that installed its handler over ours may pass the signal back. A flag would not do to
 * notice that, since the host's handler may never return. */
static void pass_on(int number, siginfo_t *signal, void *context) {
    static THREAD_LOCAL uintptr_t outer_frame;
    static THREAD_LOCAL const void *outer_context;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (frame < outer_frame && (context == outer_context || !context))
        return;
    outer_frame = frame;
    outer_context = context;
    process_pass_signal(&hosts_action, number, signal, context);
    outer_frame = 0;
}

static void handle_signal(int number, siginfo_t *signal, void *context) {
    ThreadSlots *thread = own_slots;
    Delivery delivery = {signal, context};
    if (thread && signal && context && !atomic_exchange(&thread->in_handler, true)) {
        /* A thread that was cancelled in here would keep its locks. */
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        machine_call_on_stack(dispatch, &delivery, thread->stack + sizeof thread->stack);
        thread->in_handler = false;
        pthread_setcancelstate(cancel_state, NULL);
    }
    if (!delivery.ours)
        pass_on(number, signal, context);
}

static void lock_table(void) {
    pthread_mutex_lock(&table_lock);
}

static void unlock_table(void) {
    pthread_mutex_unlock(&table_lock);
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
    lock_table();
    drop_slots(thread, false);
    ThreadSlots **link = &all_threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    unlock_table();
    own_slots = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    free(thread);
}

static void enter_forked_child(void) {
    for (ThreadSlots *thread = all_threads; thread; thread = thread->next)
        drop_slots(thread, true);
    unlock_table();
}

static void watch_process(void) {
    pthread_key_create(&exit_key, end_thread);
    pthread_atfork(lock_table, unlock_table, enter_forked_child);
}

static bool is_blocked(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, TICK_SIGNAL);
}

/* Sends the calling thread a signal while it is blocked. Returns where that reached us, or 0. */
static uintptr_t try_signal(void) {
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    own_slots->landing = 0;
    pthread_sigmask(SIG_BLOCK, &tick, NULL);
    signal_slots_resend();
    pthread_sigmask(SIG_UNBLOCK, &tick, NULL);
    return own_slots->landing;
}

static bool is_installed(const struct sigaction *action) {
    return action->sa_sigaction == handle_signal && action->sa_flags & SA_SIGINFO;
}

/* The sigaltstack may be too small even for the kernel's frame. It is used only if the earlier
 * handler needs it, as Go's does. That handler may also be meant to break a wait, which it can
 * unless our own ticks would too. */
static int handler_flags(void) {
    int hosts = process_has_handler(&hosts_action) ? hosts_action.sa_flags : SA_RESTART;
    return SA_SIGINFO | (hosts & (SA_ONSTACK | SA_RESTART)) | (slots_that_wake ? SA_RESTART : 0);
}

static void count_waking_slots(int change) {
    struct sigaction action;
    slots_that_wake += (unsigned)change;
    if (change && sigaction(TICK_SIGNAL, NULL, &action) == 0 && is_installed(&action)) {
        action.sa_flags = handler_flags();
        sigaction(TICK_SIGNAL, &action, NULL);
    }
}

static Status install_over(const struct sigaction *earlier) {
    if (earlier->sa_sigaction != handle_signal)
        hosts_action = *earlier;
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = handler_flags()};
    /* Lua's Ctrl-C handler writes the same hook fields as ours does, and sigfillset would leave out
     * the signal of pthread_cancel. Faults stay deliverable. */
    memset(&action.sa_mask, 0xFF, sizeof action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    sigdelset(&action.sa_mask, SIGSYS);
    return sigaction(TICK_SIGNAL, &action, NULL) == 0 ? STATUS_OK : errno;
}

/* A handler that lies over ours and passes signals on keeps its place. */
static Status install_handler(void) {
    struct sigaction action;
    sigaction(TICK_SIGNAL, NULL, &action);
    if (is_installed(&action) || (after_unblocking && process_has_handler(&action) &&
                                  action.sa_sigaction != handle_signal && try_signal()))
        return STATUS_OK;
    Status status = install_over(&action);
    if (!status && !after_unblocking)
        after_unblocking = try_signal();
    return status;
}

bool signal_restore(void) {
    lock_table();
    struct sigaction action;
    sigaction(TICK_SIGNAL, NULL, &action);
    bool taken = process_has_handler(&action) && action.sa_sigaction != handle_signal;
    bool restored = !taken && !is_blocked() && !install_handler();
    unlock_table();
    return restored;
}

bool signal_was_reset(void) {
    struct sigaction action;
    return sigaction(TICK_SIGNAL, NULL, &action) == 0 && !process_has_handler(&action);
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

void signal_slots_watch_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
}

Status signal_slot_open(SignalSlot *slot) {
    signal_slots_watch_process();
    if (is_blocked())
        return STATUS_SIGNAL_BLOCKED;
    lock_table();
    Status status = own_slots ? STATUS_OK : add_thread();
    if (!status)
        status = install_handler();
    if (!status)
        status = add_slot(slot);
    unlock_table();
    return status;
}

void signal_slot_close(SignalSlot *slot) {
    lock_table();
    ThreadSlots *thread = slot->thread;
    if (thread) {
        thread->slots[slot->index] = NULL;
        count_waking_slots(-slot->wakes_thread);
    }
    while (thread && thread != own_slots && thread->in_handler)
        sched_yield();
    slot->thread = NULL;
    unlock_table();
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

void signal_slots_resend(void) {
    if (own_slots)
        pthread_sigqueue(pthread_self(), TICK_SIGNAL,
                         (union sigval){.sival_ptr = &own_slots->resent});
}

bool signal_stays_blocked(const void *signal_context) {
    return sigismember(&((const ucontext_t *)signal_context)->uc_sigmask, TICK_SIGNAL);
}

bool signal_was_held(const void *signal_context) {
    return machine_instruction(signal_context) == after_unblocking ||
           signal_stays_blocked(signal_context);
}
