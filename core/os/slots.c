/* Everything but slot_open and slot_close runs in the signal handler: no locks, malloc or stdio. */
#include "core/os/slots.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_SLOTS = 1024 };

/* Tells our timers' signals from those of a host's timers. */
enum { ADDRESS_MARK = 0xA7 };

typedef union {
    union sigval value;
    struct {
        uint32_t generation;
        uint16_t slot;
        uint8_t source;
        uint8_t mark;
    };
} Address;

struct Slot {
    atomic_uint generation; /* odd while open */
    atomic_uint visitors;
    atomic_int descriptor;
    _Atomic(pthread_t) thread;
    SlotListener listener;
};

static Slot slots[MAX_SLOTS];
static atomic_uint slots_ever_used;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction hosts_action;

static void deliver(Slot *slot, unsigned generation, TickSource source, const void *context) {
    slot->visitors++;
    if (generation % 2 && slot->generation == generation)
        slot->listener.on_signal(slot->listener.context, source, context);
    slot->visitors--;
}

static bool dispatch(const siginfo_t *signal, const void *context) {
    Address address = {.value = signal->si_value};
    if (signal->si_code == SI_TIMER && address.mark == ADDRESS_MARK && address.slot < MAX_SLOTS) {
        deliver(&slots[address.slot], address.generation, address.source, context);
        return true;
    }
    for (unsigned i = 0; signal->si_code == POLL_IN && i < slots_ever_used; i++) {
        unsigned generation = slots[i].generation;
        if (slots[i].descriptor == signal->si_fd && slots[i].thread == pthread_self()) {
            deliver(&slots[i], generation, SOURCE_PERF, context);
            return true;
        }
    }
    return false;
}

static void handle_signal(int number, siginfo_t *signal, void *context) {
    /* A host that installed its handler over ours may pass the signal back. */
    static _Atomic(const siginfo_t *) passing_on;
    int saved_errno = errno;
    bool ours = dispatch(signal, context);
    errno = saved_errno;
    if (ours || hosts_action.sa_handler == SIG_DFL || hosts_action.sa_handler == SIG_IGN ||
        atomic_exchange(&passing_on, signal) == signal)
        return;
    if (hosts_action.sa_flags & SA_SIGINFO)
        hosts_action.sa_sigaction(number, signal, context);
    else
        hosts_action.sa_handler(number);
    passing_on = NULL;
}

static void lock_table(void) {
    pthread_mutex_lock(&table_lock);
}

static void unlock_table(void) {
    pthread_mutex_unlock(&table_lock);
}

static void enter_forked_child(void) {
    for (unsigned i = 0; i < slots_ever_used; i++) {
        slots[i].visitors = 0;
        slots[i].descriptor = -1;
        if (slots[i].generation % 2)
            slots[i].listener.on_fork(slots[i].listener.context);
    }
    unlock_table();
}

static void watch_forks(void) {
    pthread_atfork(lock_table, unlock_table, enter_forked_child);
}

static Status install_handler(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (sigismember(&blocked, TICK_SIGNAL))
        return STATUS_SIGNAL_BLOCKED;
    struct sigaction action;
    sigaction(TICK_SIGNAL, NULL, &action);
    if (action.sa_sigaction == handle_signal)
        return STATUS_OK;
    hosts_action = action;
    action = (struct sigaction){.sa_sigaction = handle_signal,
                                .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* Lua's Ctrl-C handler writes the same hook fields as ours does. Faults stay deliverable. */
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    sigdelset(&action.sa_mask, SIGSYS);
    return sigaction(TICK_SIGNAL, &action, NULL) == 0 ? STATUS_OK : errno;
}

Status slot_open(SlotListener listener, Slot **slot) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock_table();
    unsigned index = 0;
    while (index < MAX_SLOTS && slots[index].generation % 2)
        index++;
    Status status = index < MAX_SLOTS ? install_handler() : STATUS_TOO_MANY_TIMERS;
    if (!status) {
        *slot = &slots[index];
        slots[index].listener = listener;
        slots[index].descriptor = -1;
        slots[index].thread = pthread_self();
        slots[index].generation++;
        slots_ever_used += index == slots_ever_used;
    }
    unlock_table();
    return status;
}

union sigval slot_address(const Slot *slot, TickSource source) {
    Address address = {.generation = slot->generation,
                       .slot = (uint16_t)(slot - slots),
                       .source = (uint8_t)source,
                       .mark = ADDRESS_MARK};
    return address.value;
}

void slot_watch(Slot *slot, int descriptor) {
    slot->descriptor = descriptor;
}

void slot_close(Slot *slot) {
    lock_table();
    slot->descriptor = -1;
    slot->generation++;
    while (slot->visitors)
        sched_yield();
    unlock_table();
}
